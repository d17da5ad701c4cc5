#include "service/capture/etw/logger.h"

#include <algorithm>
#include <utility>

#include "decoder/base/byte_writer.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "service/capture/etw/failures.h"

namespace etwlens::etw {
namespace {

constexpr uint32_t kNameBytes = (kMaxLoggerNameLength + 1) * sizeof(char16_t);
constexpr uint32_t kNameOffset = sizeof(TraceProperties);
// The file's name when Windows answers, and the extensions at a start.
constexpr auto kTailOffset = static_cast<uint32_t>(align_up(kNameOffset + kNameBytes, 8));
constexpr uint32_t kFlushSeconds = 1;

// Windows overwrites a block, offsets included, so each call gets a new one.
ByteBuffer make_block(TraceProperties properties, Bytes extensions = {}) {
  properties.total_size = kTailOffset + std::max(kNameBytes, static_cast<uint32_t>(extensions.size()));
  properties.wnode_flags = TraceProperties::kTracedGuid;
  properties.logger_name_offset = kNameOffset;
  ByteWriter block;
  block.write(properties).fill(kTailOffset - kNameOffset).bytes(extensions);
  return block.fill(properties.total_size - block.size()).take();
}

// Buffers are never paged, as a provider that writes from the kernel would silently be left out. After a
// crash, the dump has the last events, which never reached the disk.
ByteBuffer start_block(const LoggerSpec& spec) {
  const uint32_t kind = spec.is_system ? TraceProperties::kSystemLogger : 0;
  return make_block(
      {.guid = spec.guid,
       .clock = TraceProperties::kPerformanceCounter,
       .buffer_kb = spec.buffers.size_kb,
       .minimum_buffers = spec.buffers.minimum,
       .maximum_buffers = spec.buffers.maximum,
       .mode = TraceProperties::kRealTime | TraceProperties::kIndependent | TraceProperties::kAddToTriageDump | kind,
       .flush_seconds = kFlushSeconds,
       .enable_flags = spec.extensions.empty() ? 0 : TraceProperties::kHasExtensions | kTailOffset},
      spec.extensions);
}

// Nothing if no such session runs, or it is stopping already.
std::optional<TraceProperties> control_session(EtwApi& api, const std::u16string& name, Control control) {
  ByteBuffer block = make_block({.file_name_offset = kTailOffset});
  const Status status = api.control_trace(name, block, control);
  if (status != Status::kSuccess && status != Status::kMoreData) return std::nullopt;
  return load<TraceProperties>(block.data());
}

// Lengths count u32s, the head included.
void write_extension(ByteWriter& out, uint16_t type, const std::vector<uint32_t>& values) {
  out.u16(static_cast<uint16_t>(1 + values.size())).u16(type);
  for (const uint32_t value : values) out.u32(value);
}

}  // namespace

LoggerSpec heap_logger_spec(std::string name, const capture::HeapEventsPlan& plan) {
  ByteWriter out;
  out.u16(0).u16(plan.stacks.empty() ? 1 : 2);
  // A single 0 stands for the programs that the registry names.
  write_extension(out, TraceProperties::kPidsExtension, plan.pids.empty() ? std::vector<uint32_t>{0} : plan.pids);
  if (!plan.stacks.empty()) {
    write_extension(out, TraceProperties::kStacksExtension, {plan.stacks.begin(), plan.stacks.end()});
  }
  out.patch(0, static_cast<uint16_t>(out.size() / sizeof(uint32_t)));
  return {.name = std::move(name), .buffers = plan.buffers, .guid = providers::kHeap, .extensions = out.take()};
}

Logger::Logger(EtwApi& api, const LoggerSpec& spec) : api_(api), name_(utf8_to_utf16(spec.name)) {
  const auto start = [&] {
    ByteBuffer block = start_block(spec);
    return api_.start_trace(handle_, name_, block);
  };
  Status status = start();
  if (status == Status::kAlreadyExists) {
    stop_orphan(api_, spec.name);
    status = start();
  }
  if (status != Status::kSuccess) throw start_failure(status, spec.name, spec.guid == providers::kHeap);

  const std::optional<TraceProperties> running = control_session(api_, name_, Control::kQuery);
  if (running && running->handle == 0) {
    stop();
    throw no_working_etw("ETW here reports success without starting a session, as it does under Wine.");
  }
}

bool Logger::stop_orphan(EtwApi& api, const std::string& name) {
  return control_session(api, utf8_to_utf16(name), Control::kStop).has_value();
}

bool Logger::is_running() const {
  const std::optional<TraceProperties> running = control_session(api_, name_, Control::kQuery);
  return running && running->handle == handle_;
}

Losses Logger::poll() {
  return newly_lost(Control::kQuery);
}

Losses Logger::stop() {
  return std::exchange(stopped_, true) ? Losses{} : newly_lost(Control::kStop);
}

// The counters have 32 bits and may wrap.
Losses Logger::newly_lost(Control control) {
  const std::optional<TraceProperties> now = control_session(api_, name_, control);
  if (!now) return {};
  const TraceProperties before = std::exchange(last_, *now);
  const uint32_t events = now->events_lost - before.events_lost;
  const uint32_t undelivered = now->real_time_buffers_lost - before.real_time_buffers_lost;
  const uint32_t unwritten = now->log_buffers_lost - before.log_buffers_lost;
  return {events, uint64_t{undelivered} + unwritten};
}

}  // namespace etwlens::etw
