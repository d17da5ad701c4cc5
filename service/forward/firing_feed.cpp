#include <limits>

#include "api/rule_control.h"
#include "decoder/events/event.h"
#include "service/forward/feeds.h"

namespace etwlens::forward {
namespace {

constexpr Table kFiringsTable = {"firings", "ts, rule, pid, value, details, kept_trace"};

constexpr size_t kMaxFiringsRead = 1000;

class FiringFeed final : public Feed {
 public:
  explicit FiringFeed(const api::RuleControl& rules) : Feed(kFiringsTable, Kind::kLog), rules_(rules) {}

  // A log that was deleted counts from 1 again. Not listing it while it is empty drops the old cursor.
  Queues queues() override {
    const std::vector<api::Firing> oldest = rules_.firings_after(0, 1, "");
    if (oldest.empty()) return {};
    const int64_t newest = rules_.firings_before(std::numeric_limits<int64_t>::max(), 1, "").at(0).id;
    return {{"rules.db", {newest, static_cast<uint64_t>(oldest.front().id - 1)}}};
  }

  Reach read(const std::string& /*queue*/, int64_t after, Rows& rows, Progress& /*progress*/) override {
    Reach reach{after};
    for (const api::Firing& firing : rules_.firings_after(after, kMaxFiringsRead, "")) {
      rows.add(firing.trace, firing.id, firing.time)
          .integer(firing.ts)
          .text(firing.rule)
          .id_or_null(firing.pid.value_or(kNoId))
          .number_or_null(firing.value)
          .text(firing.details)
          .text(firing.kept_as);
      reach = {firing.id, reach.expired + static_cast<uint64_t>(firing.id - reach.position - 1)};
      if (rows.bytes().size() >= kBatchBytes) break;
    }
    return reach;
  }

 private:
  const api::RuleControl& rules_;
};

}  // namespace

std::unique_ptr<Feed> firing_feed(const api::RuleControl& rules) {
  return std::make_unique<FiringFeed>(rules);
}

}  // namespace etwlens::forward
