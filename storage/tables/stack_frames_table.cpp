#include <array>

#include "decoder/base/text.h"
#include "storage/tables/event_tables.h"

namespace etwlens::storage {
namespace {

enum FrameColumn : size_t { kDepth, kAddress, kModule, kSymbol, kFunction, kFile, kLine, kInlined, kEventId };

constexpr auto kColumns = std::to_array<Column>({
    {"depth", "INTEGER"},
    {"address", "TEXT"},
    {"module", "TEXT"},
    {"symbol", "TEXT"},
    {"function", "TEXT"},
    {"file", "TEXT"},
    {"line", "INTEGER"},
    {"inlined", "TEXT"},
    {"event_id", "INTEGER", Column::Pushdown::kArgument},
});

constexpr double kUsualDepth = 30;
constexpr unsigned kDepthBits = 20;

class FrameCursor final : public TableCursor {
 public:
  FrameCursor(EventId event_id, std::vector<Frame> frames) : event_id_(event_id), frames_(std::move(frames)) {}

  bool next() override { return ++depth_ < static_cast<int64_t>(frames_.size()); }
  int64_t row_id() const override {
    return static_cast<int64_t>(static_cast<uint64_t>(event_id_) << kDepthBits) ^ depth_;
  }

  Cell cell(size_t column) override {
    const Frame& frame = frames_[static_cast<size_t>(depth_)];
    switch (column) {
      case kDepth: return depth_;
      case kAddress: return sortable_hex_address(frame.address);
      case kModule: return text_cell(frame.module);
      case kSymbol: return frame.module.empty() ? Cell{} : Cell{frame.symbol()};
      case kFunction: return text_cell(frame.function);
      case kFile: return text_cell(frame.file);
      case kLine: return frame.line == 0 ? Cell{} : Cell{int64_t{frame.line}};
      case kInlined: return frame.inlined.empty() ? Cell{} : text_cell(frame.inlined.front().function);
      default: return event_id_;
    }
  }

 private:
  EventId event_id_;
  std::vector<Frame> frames_;
  int64_t depth_ = -1;
};

class StackFramesTable final : public VirtualTable {
 public:
  explicit StackFramesTable(TraceReader& reader) : reader_(reader) {}

  std::string_view name() const override { return "stack_frames"; }
  std::string_view description() const override { return "A frame of an event's stack: stack_frames(EVENT_ID)."; }
  std::span<const Column> columns() const override { return kColumns; }
  double row_count() const override { return kUsualDepth; }

  std::unique_ptr<TableCursor> open(std::span<const Constraint> constraints, bool /*descending*/) override {
    if (constraints.empty() || constraints.front().texts) {
      throw Error(ErrorCode::kInvalidArgument, "stack_frames needs the id of an event, as an integer.",
                  "Write it as a function: SELECT f.* FROM events e, stack_frames(e.id) f");
    }
    const EventId id = constraints.front().integers.from;
    const std::optional<StoredEvent> event = reader_.find_event(id);
    std::optional<Stack> stack = event ? event->stack() : std::nullopt;
    return std::make_unique<FrameCursor>(id, stack ? std::move(stack->frames) : std::vector<Frame>{});
  }

 private:
  TraceReader& reader_;
};

}  // namespace

std::unique_ptr<VirtualTable> make_stack_frames_table(TraceReader& reader) {
  return std::make_unique<StackFramesTable>(reader);
}

}  // namespace etwlens::storage
