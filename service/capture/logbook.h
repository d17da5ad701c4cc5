#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "api/capture_status.h"
#include "storage/trace/loss.h"

namespace etwlens::capture {

// What a session has to tell besides its events, both to its traces and to the API. Any thread may call.
class Logbook {
 public:
  static constexpr size_t kMaxWarnings = 64;

  // They are repeated in each of the session's traces.
  struct Notes {
    std::vector<std::string> warnings;
    std::map<std::string, std::string> facts;
    friend bool operator==(const Notes&, const Notes&) = default;
  };

  void warn(const std::string& text);
  void set_fact(const std::string& name, const std::string& value);
  Notes notes() const;

  // The range is in the session's time. Losses of one kind are merged until they are taken.
  void note_loss(const storage::Loss& loss);
  std::vector<storage::Loss> take_losses();
  // For those that a trace has recorded by itself.
  void count_unstored(uint64_t events);

  void count_received(std::string_view source, uint64_t events);
  void set_trace(const std::string& id);

  // Fills in the trace, the sources, the loss and the warnings.
  void describe(api::SessionInfo& session) const;

 private:
  mutable std::mutex mutex_;
  Notes notes_;
  std::vector<storage::Loss> untaken_;
  api::CaptureLoss lost_;
  std::vector<api::SessionInfo::Source> received_;
  std::string trace_;
};

}  // namespace etwlens::capture
