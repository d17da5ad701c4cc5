#include "storage/queries/interrupts/table.h"

#include <array>

#include "decoder/base/text.h"
#include "storage/queries/interrupts/interrupt_scan.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

constexpr auto kInterruptColumns = std::to_array<Column>({{"ts", "INTEGER", Column::Pushdown::kRange},
                                                          {"duration_ns", "INTEGER"},
                                                          {"cpu", "INTEGER"},
                                                          {"kind", "TEXT"},
                                                          {"variety", "TEXT"},
                                                          {"module", "TEXT"},
                                                          {"routine", "TEXT"},
                                                          {"symbol", "TEXT"},
                                                          {"vector", "INTEGER"},
                                                          {"claimed", "INTEGER"},
                                                          {"event_id", "INTEGER"}});

class InterruptRows final : public RowSource {
 public:
  InterruptRows(TraceReader& reader, TimeRange range)
      : reader_(reader), unknown_layouts_(range), scan_(reader, {range}, unknown_layouts_) {}

  bool next(std::vector<Cell>& row) override {
    const StoredInterrupt* const run = scan_.next();
    if (run == nullptr) return false;
    symbol_ = reader_.symbols().frame(run->module, run->routine).symbol();
    row = {integer_cell(run->span.from),
           integer_cell(run->duration()),
           integer_cell(run->cpu),
           interrupts::kind_name(run->kind()),
           interrupts::variety_name(run->variety),
           text_cell(run->module_name()),
           sortable_hex_address(run->routine),
           text_cell(symbol_),
           integer_cell(run->vector),
           integer_cell(run->claimed),
           integer_cell(run->event)};
    return true;
  }

 private:
  TraceReader& reader_;
  UnknownLayouts unknown_layouts_;
  InterruptScan scan_;
  std::string symbol_;
};

}  // namespace

const TypedTable kInterruptsTable{"interrupts", "One run of a DPC or an ISR, from its start.", kInterruptColumns,
                                  open_rows<InterruptRows>};

}  // namespace etwlens::storage
