#include "storage/queries/power/rundown_tables.h"

#include <map>

namespace etwlens::storage {
namespace {

struct OwnedTable {
  uint64_t owner = 0;
  std::vector<power::TableEntry> entries;
  EventId event = 0;
};

using TableReader = std::optional<OwnedTable> (*)(const events::Fields& fields, const power::Topology& topology);

std::optional<OwnedTable> owned_table(std::optional<uint64_t> owner, const events::Fields& fields,
                                      std::string_view count_name) {
  std::optional<std::vector<power::TableEntry>> entries = power::read_table(fields, count_name);
  if (!owner || !entries) return std::nullopt;
  return OwnedTable{*owner, std::move(*entries)};
}

std::vector<PowerTableRow> last_tables(PowerTrace& trace, EventScan scan, TableReader read) {
  std::map<uint64_t, OwnedTable> by_owner;
  while (const StoredEvent* const event = scan.next()) {
    std::optional<OwnedTable> table = trace.from_fields(*event, read);
    if (table && by_owner.size() == power::kMaxProcessors && !by_owner.contains(table->owner)) {
      table = trace.checked<OwnedTable>(*event, std::nullopt);
    }
    if (!table) continue;
    if (!table->entries.empty() && table->entries.front().members.empty()) trace.note_undescribed(*event);
    table->event = event->id();
    by_owner[table->owner] = *table;
  }
  std::vector<PowerTableRow> rows;
  for (auto& [owner, table] : by_owner) {
    for (size_t index = 0; index < table.entries.size(); ++index) {
      rows.push_back({owner, index, table.event, std::move(table.entries[index])});
    }
  }
  return rows;
}

}  // namespace

std::vector<PowerTableRow> list_c_states(PowerTrace& trace) {
  return last_tables(trace, trace.scan({}, {power::Id::kCStates, power::Id::kCStatesHv}),
                     [](const events::Fields& fields, const power::Topology& topology) {
                       return owned_table(topology.processor(fields), fields, "StateCount");
                     });
}

std::vector<PowerTableRow> list_qos_requests(PowerTrace& trace) {
  return last_tables(trace, trace.scan({.to = trace.range().to}, {power::Id::kQosSelection, power::Id::kQosRundown}),
                     [](const events::Fields& fields, const power::Topology& /*topology*/) {
                       return owned_table(power::number_named(fields, "DomainId"), fields, "QosClassCount");
                     });
}

}  // namespace etwlens::storage
