// Starting, controlling and reading sessions.
#include <algorithm>
#include <utility>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "tests/support/service/fake_etw.h"

namespace etwlens::testing {
namespace {

using etw::Status;
using etw::TraceHandle;
using etw::TraceProperties;
using writers::OwnedEvent;

constexpr size_t kMaxSessions = 64;
constexpr size_t kMaxCallsKept = 10'000;
constexpr size_t kNameBytes = etw::kMaxLoggerNameLength * sizeof(char16_t);
constexpr uint32_t kScribble = 0xABABABAB;
constexpr TraceHandle kWineHandle = 0xCAFE4242;
constexpr size_t kLogfileHeaderBytes = 284;

std::string narrow(const std::u16string& text) {
  return utf16_to_utf8({reinterpret_cast<const uint8_t*>(text.data()), text.size() * sizeof(char16_t)});
}

void overwrite(MutableBytes block, TraceProperties properties) {
  std::ranges::fill(block, static_cast<uint8_t>(kScribble));
  properties.logger_name_offset = properties.file_name_offset = kScribble;
  std::memcpy(block.data(), &properties, sizeof(properties));
}

}  // namespace

FakeEtw::~FakeEtw() {
  misuses_.expect(consumers_.empty(), "each consumer is closed");
}

std::optional<uint32_t> FakeEtw::note_call(const std::string& call) {
  if (machine_.crashed) return static_cast<uint32_t>(Status::kInvalidHandle);
  if (calls_.size() < kMaxCallsKept) calls_.push_back(call);
  const auto failure = failures_.lower_bound(call);
  if (failure == failures_.end() || failure->first != call) return std::nullopt;
  return failures_.extract(failure).mapped();
}

std::shared_ptr<FakeSession> FakeEtw::find(const std::string& name) const {
  for (const auto& [handle, session] : sessions_) {
    if (equals_ignoring_case(session->name, name)) return session;
  }
  return nullptr;
}

FakeSession* FakeEtw::find_own(TraceHandle handle) {
  const auto found = sessions_.find(handle);
  if (found == sessions_.end()) return nullptr;
  const bool is_own = misuses_.expect(!found->second->is_foreign, "a stranger's session is left alone");
  return is_own ? found->second.get() : nullptr;
}

Status FakeEtw::check_start_block(const std::u16string& name, Bytes block) {
  if (!misuses_.expect(block.size() >= sizeof(TraceProperties), "the block holds the structure"))
    return Status::kBadLength;
  const auto given = load<TraceProperties>(block.data());
  const size_t name_end = uint64_t{given.logger_name_offset} + (name.size() + 1) * sizeof(char16_t);
  const bool has_room = given.total_size == block.size() && given.logger_name_offset >= sizeof(TraceProperties) &&
                        name_end <= block.size() && name.size() <= etw::kMaxLoggerNameLength;
  if (!misuses_.expect(has_room, "the block's size covers the structure and the name")) return Status::kBadLength;

  const auto has_mode = [&given](uint32_t mode) { return (given.mode & mode) != 0; };
  const bool is_system = has_mode(TraceProperties::kSystemLogger);
  const std::vector<std::pair<bool, const char*>> rules = {
      {given.handle == 0 && given.buffers == 0 && block[given.logger_name_offset] == 0, "the block starts zeroed"},
      {(given.wnode_flags & TraceProperties::kTracedGuid) != 0, "the block is marked as a tracing one"},
      {has_mode(TraceProperties::kRealTime) && given.file_name_offset == 0, "a session is real-time, with no file"},
      {given.clock == TraceProperties::kPerformanceCounter, "the clock is the performance counter"},
      {is_system || given.enable_flags == 0 || given.guid == providers::kHeap, "only a system logger has flags"},
      {given.guid != etw::kSystemTraceControl, "the kernel logger's GUID is not ours"},
      {!is_system || !has_mode(TraceProperties::kPagedMemory), "a system logger's buffers are not paged"},
      {has_mode(TraceProperties::kIndependent), "a session is independent of others' full buffers"},
      {has_mode(TraceProperties::kAddToTriageDump), "a session asks to be added to triage dumps"},
      {given.buffer_kb == 0 || (given.buffer_kb >= 4 && given.buffer_kb <= 16'384), "a buffer has 4 to 16,384 KB"},
      {given.flush_seconds <= 1, "buffers are flushed each second"}};
  for (const auto& [holds, rule] : rules) {
    if (!misuses_.expect(holds, rule)) return Status::kInvalidParameter;
  }
  return Status::kSuccess;
}

void FakeEtw::read_heap_extensions(Bytes block, FakeSession& session) {
  const uint32_t flags = session.properties.enable_flags;
  if (!misuses_.expect((flags & 0xFFFF0000) == TraceProperties::kHasExtensions, "a heap session has extensions"))
    return;
  ByteCursor cursor(block.subspan(flags & 0xFFFF), "The extensions");
  const size_t words = cursor.u16();
  for (size_t items = cursor.u16(); items > 0; --items) {
    const size_t length = cursor.u16();
    const bool is_pids = cursor.u16() == TraceProperties::kPidsExtension;
    for (size_t index = 1; index < length; ++index) {
      const uint32_t value = cursor.u32();
      is_pids ? session.heap_pids.push_back(value) : session.stacks.push_back(static_cast<uint16_t>(value));
    }
  }
  misuses_.expect(cursor.offset() == words * sizeof(uint32_t), "the extensions state their length");
}

// Like Windows, it gives out the lowest free handle.
Status FakeEtw::add_session(FakeSession session) {
  size_t system_loggers = 0;
  for (const auto& [handle, other] : sessions_) {
    const bool same_guid = session.properties.guid != Guid{} && session.properties.guid == other->properties.guid;
    if (same_guid || equals_ignoring_case(session.name, other->name)) return Status::kAlreadyExists;
    system_loggers += other->is_system() ? 1 : 0;
  }
  if (sessions_.size() == kMaxSessions || (session.is_system() && system_loggers == kSystemLoggers)) {
    return Status::kNoSystemResources;
  }
  TraceProperties& properties = session.properties;
  for (properties.handle = 2; sessions_.contains(properties.handle);) ++properties.handle;
  if (properties.buffer_kb == 0) properties.buffer_kb = 64;
  properties.buffers = properties.minimum_buffers = std::max(properties.minimum_buffers, 2 * machine_.cpus);
  properties.maximum_buffers = std::max(properties.maximum_buffers, properties.minimum_buffers);
  const TraceHandle handle = properties.handle;
  sessions_[handle] = std::make_shared<FakeSession>(std::move(session));
  return Status::kSuccess;
}

Status FakeEtw::start_trace(TraceHandle& session, const std::u16string& name, MutableBytes block) {
  const Lock lock(mutex_);
  session = 0;
  if (const auto failure = note_call("Start")) return Status{*failure};
  if (has_wine_stubs) {
    session = kWineHandle;
    return Status::kSuccess;
  }
  if (const Status status = check_start_block(name, block); status != Status::kSuccess) return status;
  FakeSession made{.name = narrow(name), .properties = load<TraceProperties>(block.data())};
  if (made.is_heap()) read_heap_extensions(block, made);
  const Status status = machine_.is_administrator ? add_session(made) : Status::kAccessDenied;
  const TraceProperties& outcome = status == Status::kSuccess ? find(made.name)->properties : made.properties;
  session = outcome.handle;
  overwrite(block, outcome);
  return status;
}

Status FakeEtw::control_trace(const std::u16string& name, MutableBytes block, etw::Control control) {
  const Lock lock(mutex_);
  const auto failure = control == etw::Control::kQuery ? std::nullopt : note_call("Stop");
  if (has_wine_stubs) return Status::kSuccess;
  if (machine_.crashed) return Status::kNoSuchSession;
  const auto given = load<TraceProperties>(ByteCursor(block, "The block").take(sizeof(TraceProperties)).data());
  const bool is_fresh = given.total_size == block.size() && given.logger_name_offset >= sizeof(TraceProperties) &&
                        given.logger_name_offset + kNameBytes <= given.file_name_offset &&
                        given.file_name_offset + kNameBytes <= block.size();
  if (!misuses_.expect(is_fresh, "each control call gets a new block, with room for two names"))
    return Status::kBadLength;
  if (!misuses_.expect(control != etw::Control::kUpdate, "an update would clear masks")) return Status::kSuccess;

  const std::shared_ptr<FakeSession> session = find(narrow(name));
  if (!session) return Status::kNoSuchSession;
  if (control == etw::Control::kStop && find_own(session->properties.handle) != nullptr) stop(*session);
  overwrite(block, session->properties);
  return Status{failure.value_or(0)};
}

void FakeEtw::stop(FakeSession& session) {
  if (session.is_system()) change_masks(session, {});
  session.is_stopped = true;
  changed_.notify_all();
  sessions_.erase(session.properties.handle);
}

Status FakeEtw::open_trace(TraceHandle& consumer, const etw::ConsumerRequest& request) {
  const Lock lock(mutex_);
  consumer = etw::kInvalidConsumer;
  if (const auto failure = note_call("Open")) return Status{*failure};
  if (has_wine_stubs) return Status::kAccessDenied;
  const bool is_fine = request.handler != nullptr &&
                       request.mode == (etw::kConsumeRealTime | etw::kConsumeRecords | etw::kConsumeRawTimes);
  if (!misuses_.expect(is_fine, "a consumer takes real-time records with raw times")) return Status::kInvalidParameter;
  consumer = ++last_consumer_;
  const auto& made = consumers_[consumer] = std::make_shared<Consumer>();
  made->logger = narrow(request.logger_name);
  made->handler = request.handler;
  return Status::kSuccess;
}

Status FakeEtw::process_trace(TraceHandle consumer) {
  Lock lock(mutex_);
  if (const auto failure = note_call("Process")) return Status{*failure};
  if (has_wine_stubs) return Status::kNotImplemented;
  if (!consumers_.contains(consumer)) return Status::kInvalidHandle;
  const std::shared_ptr<Consumer> reader = consumers_[consumer];
  if (!misuses_.expect(!std::exchange(reader->was_processed, true), "a consumer is processed once")) {
    return Status::kInvalidParameter;
  }
  reader->session = find(reader->logger);
  if (!reader->session) return Status::kNoSuchSession;
  reader->session->has_consumer = true;
  consume(*reader, lock);
  std::exchange(reader->session, nullptr)->has_consumer = false;
  changed_.notify_all();
  return Status::kSuccess;
}

void FakeEtw::consume(Consumer& consumer, Lock& lock) {
  FakeSession& session = *consumer.session;
  // The header's time is the time of day, whatever the mode.
  const writers::At opened{machine_.wall_clock().ticks};
  deliver(consumer, {writers::classic_event(opened, providers::kEventTrace, 0, 2, ByteBuffer(kLogfileHeaderBytes))},
          lock);
  while (true) {
    changed_.notify_all();
    changed_.wait(lock, [&] {
      return consumer.is_closed || machine_.crashed || (!stalled_ && (session.is_stopped || !session.is_drained()));
    });
    if (machine_.crashed || session.is_drained()) return;
    // One more burst comes even after the consumer was closed.
    const bool is_last = consumer.is_closed;
    deliver(consumer, session.take_burst(random_), lock);
    if (is_last) return;
  }
}

void FakeEtw::deliver(Consumer& consumer, const std::vector<OwnedEvent>& events, Lock& lock) {
  consumer.is_busy = true;
  lock.unlock();
  {
    const std::lock_guard delivering(consumer.delivering);
    for (const Event& event : events) consumer.player.play(event, *consumer.handler);
  }
  lock.lock();
  consumer.is_busy = false;
}

Status FakeEtw::close_trace(TraceHandle consumer) {
  const Lock lock(mutex_);
  note_call("Close");
  if (!misuses_.expect(consumers_.contains(consumer), "only an open consumer is closed")) return Status::kInvalidHandle;
  const std::shared_ptr<Consumer> reader = consumers_.extract(consumer).mapped();
  reader->is_closed = true;
  changed_.notify_all();
  return reader->session ? Status::kClosePending : Status::kSuccess;
}

}  // namespace etwlens::testing
