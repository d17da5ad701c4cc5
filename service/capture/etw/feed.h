#pragma once

#include <chrono>
#include <memory>

#include "service/capture/etw/consumer.h"
#include "service/capture/etw/relay.h"

namespace etwlens::etw {

// A logger whose events flow into a sink. Destroying it stops the logger without draining it.
class Feed {
 public:
  Feed(std::unique_ptr<Logger> logger, std::unique_ptr<Relay> relay, capture::Sink& sink);

  const Logger& logger() const { return *logger_; }

  void report_losses();
  // The logger writes its end rundown as it stops, and the consumer reads on.
  void stop();
  // Whether all events came in time.
  bool drain(std::chrono::steady_clock::time_point deadline);

 private:
  void report(Losses losses) const;

  capture::Sink& sink_;
  std::unique_ptr<Logger> logger_;
  std::unique_ptr<Relay> relay_;
  Consumer consumer_;
};

}  // namespace etwlens::etw
