#include "storage/queries/heap/table.h"

#include <array>

#include "storage/queries/heap/catalog.h"

namespace etwlens::storage {
namespace {

constexpr auto kSnapshotColumns = std::to_array<Column>({{"ts", "INTEGER", Column::Pushdown::kRange},
                                                         {"snapshot", "TEXT"},
                                                         {"pid", "INTEGER"},
                                                         {"process_id", "INTEGER"},
                                                         {"process", "TEXT"},
                                                         {"bytes", "INTEGER"},
                                                         {"blocks", "INTEGER"},
                                                         {"complete", "INTEGER"}});

class SnapshotRows final : public RowSource {
 public:
  explicit SnapshotRows(TraceReader& reader) : snapshots_(reader.heaps().list(reader)) {}

  bool next(std::vector<Cell>& row) override {
    if (next_ == snapshots_->size()) return false;
    const SnapshotInfo& info = (*snapshots_)[next_++];
    row = {info.ts,
           text_cell(info.id),
           id_cell(info.pid),
           integer_cell(info.process),
           text_cell(info.process_name),
           info.totals ? integer_cell(info.totals->live.bytes) : Cell(),
           info.totals ? integer_cell(info.totals->live.blocks) : Cell(),
           integer_cell(info.is_complete())};
    return true;
  }

 private:
  std::shared_ptr<const std::vector<SnapshotInfo>> snapshots_;
  size_t next_ = 0;
};

}  // namespace

const TypedTable kHeapSnapshotsTable{"heap_snapshots", "One heap snapshot, with what is allocated in it.",
                                     kSnapshotColumns,
                                     [](TraceReader& reader, TimeRange /*range*/) -> std::unique_ptr<RowSource> {
                                       return std::make_unique<SnapshotRows>(reader);
                                     }};

}  // namespace etwlens::storage
