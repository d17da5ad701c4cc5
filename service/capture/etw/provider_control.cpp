#include "service/capture/etw/provider_control.h"

#include "decoder/base/byte_writer.h"
#include "service/capture/etw/failures.h"

namespace etwlens::etw {
namespace {

using capture::ProviderPlan;

constexpr uint32_t kCaptureTimeoutMs = 1000;

Status send(const Logger& logger, EnableCode code, const ProviderPlan& provider) {
  std::vector<FilterDescriptor> filters;
  const auto add_filter = [&filters](uint32_t type, const ByteWriter& data) {
    filters.push_back({data.view().data(), static_cast<uint32_t>(data.size()), type});
  };
  ByteWriter pids;
  for (const uint32_t pid : provider.pids) pids.u32(pid);
  if (!provider.pids.empty()) add_filter(FilterDescriptor::kPids, pids);
  ByteWriter ids;
  ids.u8(provider.event_ids_are_kept ? 1 : 0).u8(0).u16(static_cast<uint16_t>(provider.event_ids.size()));
  for (const uint16_t id : provider.event_ids) ids.u16(id);
  if (!provider.event_ids.empty()) add_filter(FilterDescriptor::kEventIds, ids);

  const EnableRequest request{.provider = provider.guid,
                              .code = code,
                              .level = provider.level,
                              .match_any = provider.keywords,
                              .timeout_ms = code == EnableCode::kCaptureState ? kCaptureTimeoutMs : 0,
                              .parameters = {.properties = provider.stacks ? EnableParameters::kStackTrace : 0,
                                             .filters = filters.empty() ? nullptr : filters.data(),
                                             .filter_count = static_cast<uint32_t>(filters.size())}};
  return logger.api().enable_trace(logger.handle(), request);
}

}  // namespace

void enable_provider(const Logger& logger, const ProviderPlan& provider) {
  const Status status = send(logger, EnableCode::kEnable, provider);
  if (status != Status::kSuccess) throw provider_failure(status, provider.name);
}

Status capture_state(const Logger& logger, const ProviderPlan& provider, uint64_t keywords,
                     std::optional<uint32_t> pid) {
  // The answers pass the session's filter like any event, so it must admit their keywords. 0 admits all.
  ProviderPlan asked = provider;
  if (provider.keywords != 0) asked.keywords |= keywords;
  if (provider.capture_state_only || asked != provider) {
    const Status status = send(logger, EnableCode::kEnable, asked);
    if (status != Status::kSuccess) return status;
  }
  if (pid) asked.pids = {*pid};
  const Status status = send(logger, EnableCode::kCaptureState, asked);

  // Each call replaces the keywords and filters of the one before.
  if (provider.capture_state_only) {
    send(logger, EnableCode::kDisable, {.guid = provider.guid});
  } else if (asked != provider) {
    enable_provider(logger, provider);
  }
  return status == Status::kTimeout ? Status::kSuccess : status;
}

}  // namespace etwlens::etw
