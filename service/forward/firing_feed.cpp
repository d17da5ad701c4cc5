#include <algorithm>

#include "decoder/events/event.h"
#include "service/forward/feeds.h"
#include "service/rules/rules.h"

namespace etwlens::forward {
namespace {

constexpr Table kFiringsTable = {"firings", "ts, rule, pid, value, details, kept_as"};
constexpr int64_t kMaxFiringsRead = 1000;

// Each series is a queue, so a cursor is never applied to firings of a rules.db that was put in place of its own.
class FiringFeed final : public Feed {
 public:
  explicit FiringFeed(const rules::Rules& rules) : Feed(kFiringsTable, Kind::kLog), rules_(rules) {}

  Queues queues() override {
    Queues all;
    for (const rules::FiringSeries& series : rules_.firing_series()) {
      all[series.name] = {series.last - series.first + 1, static_cast<uint64_t>(series.first_logged - series.first)};
    }
    return all;
  }

  Reach read(const std::string& queue, int64_t after, Rows& rows, Progress& /*progress*/) override {
    Reach reach{after};
    const std::vector<rules::FiringSeries> all = rules_.firing_series();
    const auto series = std::ranges::find(all, queue, &rules::FiringSeries::name);
    if (series == all.end()) return reach;

    const int64_t zero = series->first - 1;
    const auto wanted = static_cast<size_t>(std::clamp<int64_t>(series->last - zero - after, 0, kMaxFiringsRead));
    for (const api::Firing& firing : rules_.firings_after(zero + after, wanted, "")) {
      if (firing.id > series->last || rows.bytes().size() >= kBatchBytes) break;
      rows.add(firing.trace, firing.id, firing.time)
          .integer(firing.ts)
          .text(firing.rule)
          .id_or_null(firing.pid.value_or(kNoId))
          .number_or_null(firing.value)
          .text(firing.details)
          .text(firing.kept_as);
      const int64_t position = firing.id - zero;
      reach = {position, reach.expired + static_cast<uint64_t>(position - reach.position - 1)};
    }
    return reach;
  }

 private:
  const rules::Rules& rules_;
};

}  // namespace

std::unique_ptr<Feed> firing_feed(const rules::Rules& rules) {
  return std::make_unique<FiringFeed>(rules);
}

}  // namespace etwlens::forward
