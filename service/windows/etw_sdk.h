#pragma once

#include "storage/os/win32.h"
// The tracing headers need windows.h first.
#include <evntcons.h>
#include <evntrace.h>
#include <tdh.h>

#include "service/capture/etw/etw_api.h"

namespace etwlens::windows {

// The tracing functions with the SDK's own signatures. Any that this Windows lacks is null.
struct EtwFunctions {
  decltype(&StartTraceW) start_trace = nullptr;
  decltype(&ControlTraceW) control_trace = nullptr;
  decltype(&TraceSetInformation) set_information = nullptr;
  decltype(&TraceQueryInformation) query_information = nullptr;
  LONG(NTAPI* set_system_information)(ULONG, PVOID, ULONG) = nullptr;
  decltype(&EnableTraceEx2) enable_trace = nullptr;
  decltype(&OpenTraceW) open_trace = nullptr;
  decltype(&ProcessTrace) process_trace = nullptr;
  decltype(&CloseTrace) close_trace = nullptr;
  decltype(&TdhGetEventInformation) event_information = nullptr;
  decltype(&TdhGetEventMapInformation) event_map_information = nullptr;
  decltype(&TdhEnumerateProviders) enumerate_providers = nullptr;
};

// The table over those functions.
std::unique_ptr<etw::EtwApi> bind_etw(const EtwFunctions& functions);

}  // namespace etwlens::windows
