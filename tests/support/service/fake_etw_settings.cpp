// What a session is told to record, and the rundowns that follow from it.
#include <algorithm>
#include <array>
#include <utility>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "tests/support/service/fake_etw.h"

namespace etwlens::testing {
namespace {

using capture::GroupMasks;
using etw::EnableCode;
using etw::FilterDescriptor;
using etw::InfoClass;
using etw::NtStatus;
using etw::Status;
using etw::TraceHandle;
using writers::OwnedEvent;

constexpr size_t kMaxStackEvents = 256;
constexpr size_t kMaxSampledSources = 4;
constexpr size_t kMaxTriggers = 4;
constexpr size_t kMaxSessionsPerProvider = 8;
constexpr size_t kMaxFilteredPids = 8;
constexpr size_t kMaxFilteredIds = 64;
constexpr uint32_t kFileNames = 0x200;

template <typename T>
std::vector<T> array_of(Bytes data) {
  std::vector<T> values;
  for (ByteCursor cursor(data, "An array"); cursor.remaining() >= sizeof(T);) values.push_back(cursor.read<T>());
  return values;
}

std::vector<capture::HookId> hooks_in(Bytes data) {
  std::vector<capture::HookId> hooks;
  for (const auto& id : array_of<etw::ClassicEventId>(data)) {
    if (const auto hook = fake_hook_of(id.event_class, id.opcode)) hooks.push_back(*hook);
  }
  return hooks;
}

GroupMasks masks_in(Bytes data) {
  GroupMasks masks;
  const std::vector<uint32_t> words = array_of<uint32_t>(data);
  std::copy_n(words.begin(), std::min(words.size(), masks.words.size()), masks.words.begin());
  return masks;
}

GroupMasks without(GroupMasks masks, const GroupMasks& others) {
  for (size_t word = 0; word < masks.words.size(); ++word) masks.words[word] &= ~others.words[word];
  return masks;
}

// A file's name, a processor's speed and the topology.
std::vector<std::pair<uint32_t, OwnedEvent>> end_only_rundown(int64_t time) {
  using writers::classic_event;
  return {
      {kFileNames, classic_event({time}, providers::kFileIo, 0x24, 2, ByteWriter().u64(1).utf16_string("a").take())},
      {0x80008000, classic_event({time}, providers::kPower, 0x33, 2, ByteBuffer(24))},
      {0x40010000, classic_event({time}, providers::kConfig, 0x1B, 2, ByteBuffer(8))}};
}

}  // namespace

Status FakeEtw::set_information(TraceHandle session, InfoClass what, Bytes data) {
  const Lock lock(mutex_);
  if (const auto failure = note_call("Set " + std::to_string(static_cast<uint32_t>(what)))) return Status{*failure};
  if (has_wine_stubs) return Status::kNotImplemented;
  if (what == InfoClass::kInterval || what == InfoClass::kSampledSources) {
    if (!misuses_.expect(session == 0, "a machine-wide setting takes no session")) return Status::kInvalidParameter;
    return set_machine_wide(what, data);
  }
  FakeSession* const own = find_own(session);
  if (own == nullptr) return Status::kNoSuchSession;
  if (!misuses_.expect(own->is_system(), "only a system logger has kernel events")) return Status::kInvalidParameter;
  constexpr auto kOnce = "counters and their events are set once";
  switch (what) {
    case InfoClass::kGroupMasks: return set_masks(*own, data);
    case InfoClass::kStacks:
      if (data.size() % sizeof(etw::ClassicEventId) != 0 ||
          data.size() > kMaxStackEvents * sizeof(etw::ClassicEventId)) {
        return Status::kIncorrectSize;
      }
      own->stacks = hooks_in(data);
      return Status::kSuccess;
    case InfoClass::kCounters:
      if (!misuses_.expect(own->counters.empty(), kOnce)) return Status::kInvalidParameter;
      own->counters = array_of<uint32_t>(data);
      return Status::kSuccess;
    case InfoClass::kCounterEvents:
      if (!misuses_.expect(own->counter_events.empty(), kOnce)) return Status::kInvalidParameter;
      own->counter_events = hooks_in(data);
      return Status::kSuccess;
    default: misuses_.expect(false, "no other class is for a live session, least of all the stack cache");
  }
  return Status::kNotSupported;
}

Status FakeEtw::set_machine_wide(InfoClass what, Bytes data) {
  if (!machine_.privilege_is_enabled) return Status::kPrivilegeNotHeld;
  const std::vector<uint32_t> words = array_of<uint32_t>(data);
  if (what == InfoClass::kSampledSources) {
    if (words.size() > kMaxSampledSources) return Status::kIncorrectSize;
    sampled_sources_ = words;
    return Status::kSuccess;
  }
  if (!misuses_.expect(data.size() == sizeof(etw::ProfileInterval), "an interval has 8 bytes"))
    return Status::kBadLength;
  intervals_[words[0]] = std::max(words[1], kShortestInterval);
  return Status::kSuccess;
}

Status FakeEtw::query_information(TraceHandle session, InfoClass what, MutableBytes data, uint32_t& size) {
  const Lock lock(mutex_);
  if (!misuses_.expect(session == 0, "a machine-wide query takes no session")) return Status::kInvalidParameter;
  ByteWriter reply;
  if (what == InfoClass::kInterval) {
    const uint32_t source = ByteCursor(data, "An interval").u32();
    reply.u32(source).u32(intervals_[source]);
  } else if (what == InfoClass::kSourceList) {
    constexpr uint32_t kEntryBytes = 64;
    reply.write(etw::ProfileSourceHead{kEntryBytes, 0}).utf16_string("Timer").align(kEntryBytes);
    reply.write(etw::ProfileSourceHead{kEntryBytes, kCacheMisses}).utf16_string("CacheMisses").align(kEntryBytes);
    reply.write(etw::ProfileSourceHead{0, kTotalCycles}).utf16_string("TotalCycles");
  } else {
    return Status::kNotSupported;
  }
  size = static_cast<uint32_t>(reply.size());
  if (data.size() < size) return Status::kBadLength;
  std::ranges::copy(reply.view(), data.begin());
  return Status::kSuccess;
}

Status FakeEtw::set_masks(FakeSession& session, Bytes data) {
  const bool is_fine = data.size() % sizeof(uint32_t) == 0 && data.size() <= sizeof(GroupMasks);
  if (!misuses_.expect(is_fine, "masks are up to eight words")) return Status::kInvalidParameter;
  misuses_.expect(session.has_consumer, "masks are set once a consumer runs, or the rundown may be lost");
  const GroupMasks masks = masks_in(data);
  if ((masks.has(0x20000002) || masks.has(0x20000400)) && !machine_.privilege_is_enabled) {
    return Status::kPrivilegeNotHeld;
  }
  change_masks(session, masks);
  return Status::kSuccess;
}

void FakeEtw::change_masks(FakeSession& session, const GroupMasks& masks) {
  const auto note = [&](uint8_t opcode, ByteBuffer payload) {
    if (!writes_own_records) return;
    session.buffer(writers::classic_event({machine_.counter()}, providers::kEventTrace, opcode, 2, std::move(payload)));
  };
  note(0x20, ByteWriter().write(session.masks.words).u32(0).take());
  run_down(session, without(session.masks, masks), true);
  note(0x05, ByteWriter().write(masks.words).u32(0).take());
  run_down(session, without(masks, session.masks), false);
  note(0x08, {});
  session.masks = masks;
}

void FakeEtw::run_down(FakeSession& session, const GroupMasks& masks, bool is_end) {
  for (OwnedEvent event : running) {
    event.type.opcode = is_end ? 4 : 3;
    event.raw_time = machine_.counter();
    if (masks.has(fake_mask_of(*fake_hook_of(event.type.provider, event.type.opcode)))) session.buffer(event);
  }
  for (const auto& [mask, event] : end_only_rundown(machine_.counter())) {
    if (is_end && masks.has(mask)) session.buffer(event);
  }
  changed_.notify_all();
}

NtStatus FakeEtw::set_system_information(uint32_t system_class, Bytes data) {
  using Head = etw::PerformanceTraceHead;
  const Lock lock(mutex_);
  const bool is_whole = system_class == Head::kSystemClass && data.size() > sizeof(Head) && data.size() % 4 == 0;
  if (!misuses_.expect(is_whole, "a request has a head and arguments")) return NtStatus::kLengthMismatch;
  const auto head = load<Head>(data.data());
  if (const auto failure = note_call("System " + std::to_string(head.request))) return NtStatus{*failure};
  if (has_wine_stubs) return NtStatus::kSuccess;
  FakeSession* const own = find_own(head.session);
  if (own == nullptr || !own->is_system()) return NtStatus::kNoSuchSession;

  const Bytes arguments = data.subspan(sizeof(Head));
  if (head.request == Head::kProcessorTraceOptions) {
    const bool is_first = !std::exchange(own->was_given_ipt_option, true);
    if (!misuses_.expect(is_first, "a session gets one option word")) return NtStatus::kAlreadyEnabled;
    if (!machine_.intel_pt) return NtStatus::kDriverUnableToLoad;
    const uint64_t option = ByteCursor(arguments, "The option word").u64();
    if (!accepts_ipt_option(option)) return NtStatus::kInvalidParameter;
    own->ipt_option = option;
    return NtStatus::kSuccess;
  }
  const bool is_fine = head.request == Head::kProcessorTraceTriggers && own->ipt_option &&
                       arguments.size() <= kMaxTriggers * sizeof(uint32_t);
  if (!misuses_.expect(is_fine, "one to four triggers follow the option word")) return NtStatus::kInvalidParameter;
  own->ipt_triggers = array_of<uint32_t>(arguments);
  return NtStatus::kSuccess;
}

Status FakeEtw::enable_trace(TraceHandle session, const etw::EnableRequest& request) {
  const Lock lock(mutex_);
  constexpr std::array kNames = {"Disable", "Enable", "CaptureState"};
  const auto failure = note_call(kNames.at(static_cast<size_t>(request.code)));
  if (failure && Status{*failure} != Status::kTimeout) return Status{*failure};
  if (has_wine_stubs) return Status::kSuccess;
  const bool is_named = session != 0 && request.provider != Guid{} && request.parameters.version == 2;
  if (!misuses_.expect(is_named, "enabling names a session and a provider")) return Status::kInvalidParameter;
  FakeSession* const own = find_own(session);
  if (own == nullptr) return Status::kNoSuchSession;
  if (request.provider == etw::kSystemTraceControl || request.provider == etw::kKernelRundown) {
    return run_down_on_request(*own, request);
  }
  if (request.code == EnableCode::kDisable) {
    own->providers.erase(request.provider);
    return Status::kSuccess;
  }
  const std::optional<FakeSession::Provider> provider = read_provider(request);
  if (!provider) return Status::kInvalidParameter;
  const auto has_it = [&](const auto& entry) { return entry.second->providers.contains(request.provider); };
  const bool was_enabled = own->providers.contains(request.provider);
  if (!was_enabled && static_cast<size_t>(std::ranges::count_if(sessions_, has_it)) == kMaxSessionsPerProvider) {
    return Status::kNoSystemResources;
  }
  own->providers[request.provider] = *provider;
  if (request.code == EnableCode::kEnable) return Status::kSuccess;

  misuses_.expect(was_enabled && own->has_consumer, "state is asked of an enabled provider, once a consumer runs");
  for (OwnedEvent event : provider_states) {
    event.raw_time = machine_.counter();
    if (event.type.provider == request.provider) own->write(event, {});
  }
  changed_.notify_all();
  return Status{failure.value_or(0)};
}

std::optional<FakeSession::Provider> FakeEtw::read_provider(const etw::EnableRequest& request) {
  const etw::EnableParameters& parameters = request.parameters;
  FakeSession::Provider provider{request.level, request.match_any, request.match_all,
                                 (parameters.properties & etw::EnableParameters::kStackTrace) != 0};
  bool is_fine = true;
  for (const FilterDescriptor& filter : std::span(parameters.filters, parameters.filter_count)) {
    ByteCursor data({filter.data, filter.size}, "A filter");
    if (filter.type == FilterDescriptor::kPids && provider.pids.empty()) {
      provider.pids = array_of<uint32_t>(data.rest());
    } else if (filter.type == FilterDescriptor::kEventIds && provider.event_ids.empty()) {
      provider.event_ids_are_kept = (data.u16() & 0xFF) != 0;
      provider.event_ids = array_of<uint16_t>(data.take(data.u16() * sizeof(uint16_t)));
    } else {
      is_fine = false;
    }
  }
  is_fine = is_fine && provider.pids.size() <= kMaxFilteredPids && provider.event_ids.size() <= kMaxFilteredIds;
  if (!misuses_.expect(is_fine, "filters are one of each type, with up to 8 pids or 64 ids")) return std::nullopt;
  return provider;
}

Status FakeEtw::run_down_on_request(FakeSession& session, const etw::EnableRequest& request) {
  if (!runs_down_on_request) return Status::kInvalidParameter;
  const etw::EnableParameters& parameters = request.parameters;
  const bool is_names = request.provider == etw::kKernelRundown && request.code == EnableCode::kEnable &&
                        request.match_any == etw::kFileNameRundown;
  const bool is_masks = request.provider == etw::kSystemTraceControl && request.code == EnableCode::kCaptureState &&
                        (request.match_any == etw::kStartRundown || request.match_any == etw::kEndRundown) &&
                        parameters.filter_count == 1 && parameters.filters->type == FilterDescriptor::kGroupMasks;
  if (!misuses_.expect((is_names || is_masks) && session.has_consumer, "a rundown is asked for in a known way")) {
    return Status::kInvalidParameter;
  }
  const GroupMasks masks =
      is_names ? GroupMasks{{kFileNames}} : masks_in({parameters.filters->data, parameters.filters->size});
  run_down(session, masks, request.match_any != etw::kStartRundown);
  return Status::kSuccess;
}

}  // namespace etwlens::testing
