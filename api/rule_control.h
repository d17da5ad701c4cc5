#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "api/rule_request.h"
#include "decoder/base/progress.h"

namespace etwlens::api {

struct FiringAction {
  // The values of both are stored.
  enum class Kind : uint8_t { kKeep = 0, kRecord = 1, kHeapSnapshot = 2, kDump = 3, kWebhook = 4 };
  enum class State : uint8_t { kPending = 0, kDone = 1, kFailed = 2 };

  static constexpr std::array<const char*, 5> kKindNames = {"keep", "record", "heap_snapshot", "dump", "webhook"};
  static constexpr std::array<const char*, 3> kStateNames = {"pending", "done", "failed"};

  Kind kind{};
  State state = State::kPending;
  uint32_t attempts = 0;
  std::string trace;     // that it made
  std::string snapshot;  // that it took
  std::string note;      // why it failed, or what its result lacks
};

struct Firing {
  int64_t id = 0;  // rises from 1, and is never used again
  std::string rule;
  std::string trace;
  Nanos ts = 0;
  FileTime time;     // of `ts`
  FileTime noticed;  // by a check
  std::optional<double> value;
  std::optional<uint32_t> pid;
  std::string details;  // the row's other columns, as a JSON object
  std::string kept_as;  // the name of the trace that `keep` makes; empty without that action
  std::vector<FiringAction> actions;
};

struct RuleCheck {
  FileTime time;
  Nanos took = 0;
  std::string trace;  // empty if there was none to check
  std::optional<double> value;
  std::string reason;  // why it did or did not fire
};

struct RuleInfo {
  RuleRequest request;
  bool is_configured = false;   // it is in the configuration file
  std::string disabled_reason;  // empty while it is enabled
  uint32_t firings = 0;         // since it was last enabled
  uint64_t bytes = 0;           // of the traces that it made
  uint64_t unchecked_events = 0;
  std::optional<RuleCheck> last_check;

  bool is_enabled() const { return disabled_reason.empty(); }
};

// How the API reaches the service's rules. Any thread may call.
class RuleControl {
 public:
  enum class IfPresent : uint8_t { kRefuse, kReplace };

  virtual ~RuleControl() = default;

  virtual RuleInfo define(const RuleRequest& request, IfPresent if_present, Progress& progress) = 0;
  virtual RuleInfo set_enabled(const std::string& name, bool enabled) = 0;
  virtual void remove(const std::string& name) = 0;
  virtual RuleInfo rule(const std::string& name) const = 0;
  // By name.
  virtual std::vector<RuleInfo> rules() const = 0;
  virtual std::vector<std::string> webhook_names() const = 0;

  virtual Firing firing(int64_t id) const = 0;
  // Of one rule or, for an empty name, of all. The first is oldest first, and the second newest first.
  virtual std::vector<Firing> firings_after(int64_t id, size_t limit, const std::string& rule) const = 0;
  virtual std::vector<Firing> firings_before(int64_t id, size_t limit, const std::string& rule) const = 0;
};

}  // namespace etwlens::api
