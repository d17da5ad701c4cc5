#include <cstddef>

#include "service/windows/etw_machine.h"
#include "service/windows/etw_sdk.h"

namespace etwlens::windows {
namespace {

using namespace etw;

#define SAME_PLACE(ours, our_member, theirs, their_member)                                                        \
  static_assert(sizeof(ours) == sizeof(theirs) && offsetof(ours, our_member) == offsetof(theirs, their_member) && \
                sizeof(decltype(ours::our_member)) == sizeof(decltype(std::declval<theirs>().their_member)))

SAME_PLACE(TraceProperties, total_size, EVENT_TRACE_PROPERTIES, Wnode.BufferSize);
SAME_PLACE(TraceProperties, handle, EVENT_TRACE_PROPERTIES, Wnode.HistoricalContext);
SAME_PLACE(TraceProperties, guid, EVENT_TRACE_PROPERTIES, Wnode.Guid);
SAME_PLACE(TraceProperties, clock, EVENT_TRACE_PROPERTIES, Wnode.ClientContext);
SAME_PLACE(TraceProperties, wnode_flags, EVENT_TRACE_PROPERTIES, Wnode.Flags);
SAME_PLACE(TraceProperties, buffer_kb, EVENT_TRACE_PROPERTIES, BufferSize);
SAME_PLACE(TraceProperties, minimum_buffers, EVENT_TRACE_PROPERTIES, MinimumBuffers);
SAME_PLACE(TraceProperties, maximum_buffers, EVENT_TRACE_PROPERTIES, MaximumBuffers);
SAME_PLACE(TraceProperties, mode, EVENT_TRACE_PROPERTIES, LogFileMode);
SAME_PLACE(TraceProperties, flush_seconds, EVENT_TRACE_PROPERTIES, FlushTimer);
SAME_PLACE(TraceProperties, enable_flags, EVENT_TRACE_PROPERTIES, EnableFlags);
SAME_PLACE(TraceProperties, events_lost, EVENT_TRACE_PROPERTIES, EventsLost);
SAME_PLACE(TraceProperties, log_buffers_lost, EVENT_TRACE_PROPERTIES, LogBuffersLost);
SAME_PLACE(TraceProperties, real_time_buffers_lost, EVENT_TRACE_PROPERTIES, RealTimeBuffersLost);
SAME_PLACE(TraceProperties, file_name_offset, EVENT_TRACE_PROPERTIES, LogFileNameOffset);
SAME_PLACE(TraceProperties, logger_name_offset, EVENT_TRACE_PROPERTIES, LoggerNameOffset);
SAME_PLACE(ClassicEventId, opcode, CLASSIC_EVENT_ID, Type);
SAME_PLACE(ProfileInterval, interval, TRACE_PROFILE_INTERVAL, Interval);
SAME_PLACE(FilterDescriptor, size, EVENT_FILTER_DESCRIPTOR, Size);
SAME_PLACE(FilterDescriptor, type, EVENT_FILTER_DESCRIPTOR, Type);
SAME_PLACE(EnableParameters, properties, ENABLE_TRACE_PARAMETERS, EnableProperty);
SAME_PLACE(EnableParameters, filters, ENABLE_TRACE_PARAMETERS, EnableFilterDesc);
SAME_PLACE(EnableParameters, filter_count, ENABLE_TRACE_PARAMETERS, FilterDescCount);
SAME_PLACE(ExtendedData, type, EVENT_HEADER_EXTENDED_DATA_ITEM, ExtType);
SAME_PLACE(ExtendedData, size, EVENT_HEADER_EXTENDED_DATA_ITEM, DataSize);
SAME_PLACE(ExtendedData, data, EVENT_HEADER_EXTENDED_DATA_ITEM, DataPtr);
SAME_PLACE(EventRecord, header.flags, EVENT_RECORD, EventHeader.Flags);
SAME_PLACE(EventRecord, header.tid, EVENT_RECORD, EventHeader.ThreadId);
SAME_PLACE(EventRecord, header.pid, EVENT_RECORD, EventHeader.ProcessId);
SAME_PLACE(EventRecord, header.time, EVENT_RECORD, EventHeader.TimeStamp);
SAME_PLACE(EventRecord, header.provider, EVENT_RECORD, EventHeader.ProviderId);
SAME_PLACE(EventRecord, header.id, EVENT_RECORD, EventHeader.EventDescriptor.Id);
SAME_PLACE(EventRecord, header.opcode, EVENT_RECORD, EventHeader.EventDescriptor.Opcode);
SAME_PLACE(EventRecord, header.keyword, EVENT_RECORD, EventHeader.EventDescriptor.Keyword);
SAME_PLACE(EventRecord, header.activity, EVENT_RECORD, EventHeader.ActivityId);
SAME_PLACE(EventRecord, logger_id, EVENT_RECORD, BufferContext.LoggerId);
SAME_PLACE(EventRecord, extended_count, EVENT_RECORD, ExtendedDataCount);
SAME_PLACE(EventRecord, payload_size, EVENT_RECORD, UserDataLength);
SAME_PLACE(EventRecord, extended, EVENT_RECORD, ExtendedData);
SAME_PLACE(EventRecord, payload, EVENT_RECORD, UserData);
SAME_PLACE(EventRecord, context, EVENT_RECORD, UserContext);
#undef SAME_PLACE

static_assert(sizeof(ProfileSourceHead) == offsetof(PROFILE_SOURCE_INFO, Description));
static_assert(TraceProperties::kTracedGuid == WNODE_FLAG_TRACED_GUID);
static_assert(TraceProperties::kRealTime == EVENT_TRACE_REAL_TIME_MODE);
static_assert(TraceProperties::kSystemLogger == EVENT_TRACE_SYSTEM_LOGGER_MODE);
static_assert(kConsumeRealTime == PROCESS_TRACE_MODE_REAL_TIME && kConsumeRecords == PROCESS_TRACE_MODE_EVENT_RECORD &&
              kConsumeRawTimes == PROCESS_TRACE_MODE_RAW_TIMESTAMP);
static_assert(static_cast<int>(InfoClass::kStacks) == TraceStackTracingInfo &&
              static_cast<int>(InfoClass::kGroupMasks) == TraceSystemTraceEnableFlagsInfo &&
              static_cast<int>(InfoClass::kInterval) == TraceSampledProfileIntervalInfo &&
              static_cast<int>(InfoClass::kSampledSources) == TraceProfileSourceConfigInfo &&
              static_cast<int>(InfoClass::kSourceList) == TraceProfileSourceListInfo &&
              static_cast<int>(InfoClass::kCounterEvents) == TracePmcEventListInfo &&
              static_cast<int>(InfoClass::kCounters) == TracePmcCounterListInfo);

void WINAPI on_event_record(PEVENT_RECORD record) noexcept {
  static_cast<RecordHandler*>(record->UserContext)->on_record(std::bit_cast<EventRecord>(*record));
}

template <typename Function, typename... Arguments>
Status call(Function* function, Arguments... arguments) {
  return function != nullptr ? static_cast<Status>(function(arguments...)) : Status::kNotImplemented;
}

// For calls that take the room that there is, and give back the size that they need.
template <typename Call>
Status sized(MutableBytes into, uint32_t& size, const Call& make_call) {
  auto length = static_cast<ULONG>(into.size());
  const Status status = make_call(into.empty() ? nullptr : static_cast<void*>(into.data()), &length);
  size = length;
  return status;
}

std::wstring wide(const std::u16string& text) {
  return {text.begin(), text.end()};
}

// The SDK's setters take their input without const, and only read it.
void* input(Bytes data) {
  return data.empty() ? nullptr : const_cast<uint8_t*>(data.data());
}

PEVENT_TRACE_PROPERTIES properties(MutableBytes block) {
  return reinterpret_cast<PEVENT_TRACE_PROPERTIES>(block.data());
}

class BoundEtw final : public EtwApi {
 public:
  explicit BoundEtw(const EtwFunctions& functions) : sdk_(functions) {}

  Status start_trace(TraceHandle& session, const std::u16string& name, MutableBytes block) override {
    return call(sdk_.start_trace, &session, wide(name).c_str(), properties(block));
  }

  Status control_trace(const std::u16string& name, MutableBytes block, Control control) override {
    return call(sdk_.control_trace, TRACEHANDLE{0}, wide(name).c_str(), properties(block), static_cast<ULONG>(control));
  }

  Status set_information(TraceHandle session, InfoClass what, Bytes data) override {
    return call(sdk_.set_information, session, static_cast<TRACE_INFO_CLASS>(what), input(data),
                static_cast<ULONG>(data.size()));
  }

  Status query_information(TraceHandle session, InfoClass what, MutableBytes data, uint32_t& size) override {
    return sized(data, size, [&](void* into, ULONG* length) {
      return call(sdk_.query_information, session, static_cast<TRACE_INFO_CLASS>(what), into, *length, length);
    });
  }

  NtStatus set_system_information(uint32_t system_class, Bytes data) override {
    if (sdk_.set_system_information == nullptr) return NtStatus::kNotImplemented;
    return static_cast<NtStatus>(
        sdk_.set_system_information(system_class, input(data), static_cast<ULONG>(data.size())));
  }

  Status enable_trace(TraceHandle session, const EnableRequest& request) override {
    const auto provider = std::bit_cast<GUID>(request.provider);
    auto parameters = std::bit_cast<ENABLE_TRACE_PARAMETERS>(request.parameters);
    return call(sdk_.enable_trace, session, &provider, static_cast<ULONG>(request.code), request.level,
                request.match_any, request.match_all, request.timeout_ms, &parameters);
  }

  Status open_trace(TraceHandle& consumer, const ConsumerRequest& request) override {
    consumer = kInvalidConsumer;
    if (sdk_.open_trace == nullptr) return Status::kNotImplemented;
    std::wstring name = wide(request.logger_name);
    EVENT_TRACE_LOGFILEW logfile{};
    logfile.LoggerName = name.data();
    logfile.ProcessTraceMode = request.mode;
    logfile.EventRecordCallback = on_event_record;
    logfile.Context = request.handler;
    consumer = sdk_.open_trace(&logfile);
    if (consumer != kInvalidConsumer) return Status::kSuccess;
    const DWORD error = GetLastError();
    return error != ERROR_SUCCESS ? static_cast<Status>(error) : Status::kInvalidHandle;
  }

  Status process_trace(TraceHandle consumer) override {
    return call(sdk_.process_trace, &consumer, ULONG{1}, nullptr, nullptr);
  }

  Status close_trace(TraceHandle consumer) override { return call(sdk_.close_trace, consumer); }

  Status event_information(const EventRecord& record, MutableBytes into, uint32_t& size) override {
    auto event = std::bit_cast<EVENT_RECORD>(record);
    return sized(into, size, [&](void* info, ULONG* length) {
      return call(sdk_.event_information, &event, ULONG{0}, nullptr, static_cast<PTRACE_EVENT_INFO>(info), length);
    });
  }

  Status event_map_information(const EventRecord& record, const std::u16string& map, MutableBytes into,
                               uint32_t& size) override {
    auto event = std::bit_cast<EVENT_RECORD>(record);
    std::wstring name = wide(map);
    return sized(into, size, [&](void* info, ULONG* length) {
      return call(sdk_.event_map_information, &event, name.data(), static_cast<PEVENT_MAP_INFO>(info), length);
    });
  }

  Status enumerate_providers(MutableBytes into, uint32_t& size) override {
    return sized(into, size, [&](void* list, ULONG* length) {
      return call(sdk_.enumerate_providers, static_cast<PPROVIDER_ENUMERATION_INFO>(list), length);
    });
  }

 private:
  EtwFunctions sdk_;
};

// At run time, so that the program still starts where one is missing.
EtwFunctions load_functions() {
  EtwFunctions sdk;
  os::load_function(sdk.start_trace, L"advapi32.dll", "StartTraceW");
  os::load_function(sdk.control_trace, L"advapi32.dll", "ControlTraceW");
  os::load_function(sdk.set_information, L"advapi32.dll", "TraceSetInformation");
  os::load_function(sdk.query_information, L"advapi32.dll", "TraceQueryInformation");
  os::load_function(sdk.set_system_information, L"ntdll.dll", "NtSetSystemInformation");
  os::load_function(sdk.enable_trace, L"advapi32.dll", "EnableTraceEx2");
  os::load_function(sdk.open_trace, L"advapi32.dll", "OpenTraceW");
  os::load_function(sdk.process_trace, L"advapi32.dll", "ProcessTrace");
  os::load_function(sdk.close_trace, L"advapi32.dll", "CloseTrace");
  os::load_function(sdk.event_information, L"tdh.dll", "TdhGetEventInformation");
  os::load_function(sdk.event_map_information, L"tdh.dll", "TdhGetEventMapInformation");
  os::load_function(sdk.enumerate_providers, L"tdh.dll", "TdhEnumerateProviders");
  return sdk;
}

}  // namespace

std::unique_ptr<EtwApi> bind_etw(const EtwFunctions& functions) {
  return std::make_unique<BoundEtw>(functions);
}

}  // namespace etwlens::windows

namespace etwlens::etw {

const System* real_system() {
  static windows::BoundEtw tracing(windows::load_functions());
  static const System system{tracing, windows::real_machine()};
  return &system;
}

}  // namespace etwlens::etw
