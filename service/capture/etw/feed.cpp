#include "service/capture/etw/feed.h"

#include <utility>

#include <fmt/core.h>

#include "service/capture/etw/failures.h"

namespace etwlens::etw {
namespace {

std::string reason_for(Status end) {
  if (end == Status::kSuccess || end == Status::kNoSuchSession) return "The ETW session was stopped from outside.";
  return fmt::format("Windows stopped delivering the ETW session's events ({}).", describe(end));
}

}  // namespace

Feed::Feed(std::unique_ptr<Logger> logger, std::unique_ptr<Relay> relay, capture::Sink& sink)
    : sink_(sink),
      logger_(std::move(logger)),
      relay_(std::move(relay)),
      consumer_(logger_->api(), logger_->name(), *relay_, [&sink](Status end) { sink.interrupted(reason_for(end)); }) {}

void Feed::report_losses() {
  report(logger_->poll());
  report(relay_->take_losses());
}

void Feed::stop() {
  consumer_.expect_end();
  report(logger_->stop());
}

bool Feed::drain(std::chrono::steady_clock::time_point deadline) {
  const bool drained = consumer_.drain(deadline);
  report(relay_->take_losses());
  return drained;
}

void Feed::report(Losses losses) const {
  if (losses.events != 0 || losses.buffers != 0) sink_.note_kernel_loss(losses.events, losses.buffers);
}

}  // namespace etwlens::etw
