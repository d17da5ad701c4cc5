#include "service/capture/availability.h"

#include <array>

namespace etwlens::service {
namespace {

constexpr std::array kSources = {"processor_trace", "loader", "power",  "heap_snapshot",
                                 "heap_events",     "cpu",    "network"};

#ifdef _WIN32
constexpr auto kReason = "This version of etwlens does not record live sessions.";
#else
constexpr auto kReason = "ETW exists only on Windows.";
#endif

}  // namespace

api::CaptureStatus capture_status() {
  const Error obstacle(ErrorCode::kUnsupported, kReason,
                       "Record with wpr.exe on Windows, then run `etwlens import FILE.etl`.");
  api::CaptureStatus status;
  for (const char* name : kSources) status.sources.push_back({name, obstacle});
  return status;
}

}  // namespace etwlens::service
