#include "api/routes/forwarding.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "api/routes/values.h"

namespace etwlens::api {
namespace {

std::string_view forwarding_state(const ForwardStatus& status) {
  if (status.shard.empty()) return "off";
  if (status.is_failing()) return "failing";
  const auto has_backlog = [](const ForwardedTable& table) { return table.backlog > 0; };
  return std::ranges::any_of(status.tables, has_backlog) ? "sending" : "caught_up";
}

}  // namespace

Json forwarding_json(const ForwardStatus& status) {
  Json tables = Json::array();
  for (const ForwardedTable& table : status.tables) {
    tables.push_back({{"name", table.name},
                      {"sent", table.sent},
                      {"expired", table.expired},
                      {"backlog", table.backlog},
                      {"lag_ns", table.lag},
                      {"failing", table.is_failing}});
  }
  Json last_error;
  if (const std::optional<ForwardStatus::Failure>& failure = status.last_failure) {
    last_error = {
        {"time", failure->time.to_string()}, {"detail", failure->error.detail()}, {"remedy", failure->error.remedy()}};
  }
  return {{"state", forwarding_state(status)},
          {"host", text_or_null(status.host)},
          {"shard", text_or_null(status.shard)},
          {"tables", std::move(tables)},
          {"last_error", std::move(last_error)}};
}

Schema forwarding_schema() {
  const Schema table = schema::object(
      {{"name", schema::text(), "Of its view in ClickHouse."},
       {"sent", schema::integer(), "Rows that the shard has stored, over all restarts."},
       {"expired", schema::integer(), "What expired or was deleted while it was in the backlog, over all restarts."},
       {"backlog", schema::integer(), "What waits to be read: events, chosen or not; firings; or else traces."},
       {"lag_ns", schema::integer(), "For how long there has been a backlog."},
       {"failing", schema::boolean(), "Whether its last attempt failed."}});
  const Schema error = schema::object({{"time", schema::time(), "When it happened."},
                                       {"detail", schema::text(), "The cause."},
                                       {"remedy", schema::text(), "What to do."}});
  return schema::object({{"state", schema::choice({"off", "caught_up", "sending", "failing"}), "Of all its tables."},
                         {"host", nullable_text(), "This machine's name in the rows."},
                         {"shard", nullable_text(), "The server that takes this host's rows."},
                         {"tables", schema::array(table), "What is forwarded."},
                         {"last_error", schema::nullable(error), "Since the start, even if all is well again."}});
}

}  // namespace etwlens::api
