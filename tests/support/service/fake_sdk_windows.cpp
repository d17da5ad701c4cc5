// The SDK's functions over the fake. They go by the SDK's member names, so a wrong layout of ours fails the tests.
#include <deque>

#include "service/windows/etw_sdk.h"
#include "tests/support/service/fake_windows.h"

namespace etwlens::testing {
namespace {

using namespace etw;

class CallbackCaller final : public RecordHandler {
 public:
  CallbackCaller(PEVENT_RECORD_CALLBACK callback, void* context) : callback_(callback), context_(context) {}

  void on_record(const EventRecord& record) noexcept override {
    items_.assign(record.extended_count, {});
    for (size_t index = 0; index < items_.size(); ++index) {
      items_[index].ExtType = record.extended[index].type;
      items_[index].DataSize = record.extended[index].size;
      items_[index].DataPtr = reinterpret_cast<ULONGLONG>(record.extended[index].data);
    }
    EVENT_RECORD event{};
    EVENT_HEADER& header = event.EventHeader;
    header.Flags = record.header.flags;
    header.EventProperty = record.header.property;
    header.ThreadId = record.header.tid;
    header.ProcessId = record.header.pid;
    header.TimeStamp.QuadPart = record.header.time;
    header.ProviderId = std::bit_cast<GUID>(record.header.provider);
    header.EventDescriptor = {.Id = record.header.id,
                              .Version = record.header.version,
                              .Channel = record.header.channel,
                              .Level = record.header.level,
                              .Opcode = record.header.opcode,
                              .Task = record.header.task,
                              .Keyword = record.header.keyword};
    header.ProcessorTime = record.header.processor_time;
    header.ActivityId = std::bit_cast<GUID>(record.header.activity);
    event.BufferContext.ProcessorNumber = static_cast<UCHAR>(record.processor);
    event.BufferContext.Alignment = static_cast<UCHAR>(record.processor >> 8);
    event.ExtendedDataCount = record.extended_count;
    event.ExtendedData = items_.data();
    event.UserDataLength = record.payload_size;
    event.UserData = const_cast<uint8_t*>(record.payload);
    event.UserContext = context_;
    callback_(&event);
  }

 private:
  PEVENT_RECORD_CALLBACK callback_;
  void* context_;
  std::vector<EVENT_HEADER_EXTENDED_DATA_ITEM> items_;
};

// The SDK's functions take no context.
EtwApi* current = nullptr;
std::mutex callers_mutex;
std::deque<CallbackCaller> callers;

ULONG code(Status status) {
  return static_cast<ULONG>(status);
}

std::u16string utf16(std::wstring_view text) {
  return {text.begin(), text.end()};
}

MutableBytes bytes_at(void* data, ULONG size) {
  return {static_cast<uint8_t*>(data), size};
}

template <typename Call>
ULONG sized(void* into, ULONG room, ULONG* needed, const Call& call) {
  uint32_t size = room;
  const Status status = call(bytes_at(into, room), size);
  *needed = size;
  return code(status);
}

ULONG WINAPI start_trace(PTRACEHANDLE session, LPCWSTR name, PEVENT_TRACE_PROPERTIES properties) {
  return code(current->start_trace(*session, utf16(name), bytes_at(properties, properties->Wnode.BufferSize)));
}

ULONG WINAPI control_trace(TRACEHANDLE /*session*/, LPCWSTR name, PEVENT_TRACE_PROPERTIES properties, ULONG control) {
  const MutableBytes block = bytes_at(properties, properties->Wnode.BufferSize);
  return code(current->control_trace(utf16(name), block, static_cast<Control>(control)));
}

ULONG WINAPI set_information(TRACEHANDLE session, TRACE_INFO_CLASS what, PVOID data, ULONG size) {
  return code(current->set_information(session, static_cast<InfoClass>(what), bytes_at(data, size)));
}

ULONG WINAPI query_information(TRACEHANDLE session, TRACE_INFO_CLASS what, PVOID data, ULONG room, PULONG needed) {
  return sized(data, room, needed, [&](MutableBytes into, uint32_t& size) {
    return current->query_information(session, static_cast<InfoClass>(what), into, size);
  });
}

LONG NTAPI set_system_information(ULONG system_class, PVOID data, ULONG size) {
  return static_cast<LONG>(current->set_system_information(system_class, bytes_at(data, size)));
}

ULONG WINAPI enable_trace(TRACEHANDLE session, LPCGUID provider, ULONG control, UCHAR level, ULONGLONG match_any,
                          ULONGLONG match_all, ULONG timeout, PENABLE_TRACE_PARAMETERS parameters) {
  std::vector<FilterDescriptor> filters;
  for (const EVENT_FILTER_DESCRIPTOR& filter : std::span(parameters->EnableFilterDesc, parameters->FilterDescCount)) {
    filters.push_back({reinterpret_cast<const uint8_t*>(filter.Ptr), filter.Size, filter.Type});
  }
  const EnableParameters ours{.version = parameters->Version,
                              .properties = parameters->EnableProperty,
                              .filters = filters.data(),
                              .filter_count = parameters->FilterDescCount};
  return code(current->enable_trace(session, {std::bit_cast<Guid>(*provider), static_cast<EnableCode>(control), level,
                                              match_any, match_all, timeout, ours}));
}

TRACEHANDLE WINAPI open_trace(PEVENT_TRACE_LOGFILEW logfile) {
  const std::lock_guard lock(callers_mutex);
  RecordHandler* const handler =
      logfile->LogFileName == nullptr ? &callers.emplace_back(logfile->EventRecordCallback, logfile->Context) : nullptr;
  TraceHandle consumer = 0;
  SetLastError(code(current->open_trace(consumer, {utf16(logfile->LoggerName), logfile->ProcessTraceMode, handler})));
  return consumer;
}

ULONG WINAPI process_trace(PTRACEHANDLE consumers, ULONG count, LPFILETIME /*from*/, LPFILETIME /*to*/) {
  return code(count == 1 ? current->process_trace(*consumers) : Status::kInvalidParameter);
}

ULONG WINAPI close_trace(TRACEHANDLE consumer) {
  return code(current->close_trace(consumer));
}

ULONG WINAPI event_information(PEVENT_RECORD event, ULONG /*count*/, PTDH_CONTEXT /*context*/, PTRACE_EVENT_INFO info,
                               ULONG* room) {
  return sized(info, *room, room, [&](MutableBytes into, uint32_t& size) {
    return current->event_information(std::bit_cast<EventRecord>(*event), into, size);
  });
}

ULONG WINAPI event_map_information(PEVENT_RECORD event, LPWSTR map, PEVENT_MAP_INFO info, ULONG* room) {
  return sized(info, *room, room, [&](MutableBytes into, uint32_t& size) {
    return current->event_map_information(std::bit_cast<EventRecord>(*event), utf16(map), into, size);
  });
}

ULONG WINAPI enumerate_providers(PPROVIDER_ENUMERATION_INFO list, ULONG* room) {
  return sized(list, *room, room,
               [](MutableBytes into, uint32_t& size) { return current->enumerate_providers(into, size); });
}

}  // namespace

std::unique_ptr<EtwApi> behind_real_binding(EtwApi& fake) {
  current = &fake;
  callers.clear();
  return windows::bind_etw({start_trace, control_trace, set_information, query_information, set_system_information,
                            enable_trace, open_trace, process_trace, close_trace, event_information,
                            event_map_information, enumerate_providers});
}

}  // namespace etwlens::testing
