#include <algorithm>
#include <array>

#include "decoder/base/text.h"
#include "decoder/events/fields_json.h"
#include "storage/tables/event_tables.h"
#include "storage/trace/event_scan.h"

namespace etwlens::storage {
namespace {

using Pushdown = Column::Pushdown;

// In the order of kEventColumns. New columns go last, so that SELECT * keeps its meaning.
enum EventColumn : size_t {
  kId,
  kTs,
  kCpu,
  kPid,
  kProcessId,
  kTid,
  kProvider,
  kName,
  kOpcode,
  kFields,
  kStackId,
  kTime,
  kProcess,
  kProviderName,
  kLevel,
  kMessage,
  kProblem,
  kVersion,
  kTask,
  kKeyword,
  kActivity,
};

constexpr auto kEventColumns = std::to_array<Column>({
    {"id", "INTEGER", Pushdown::kKey},
    {"ts", "INTEGER", Pushdown::kRange},
    {"cpu", "INTEGER", Pushdown::kEquality},
    {"pid", "INTEGER", Pushdown::kEquality},
    {"process_id", "INTEGER", Pushdown::kEquality},
    {"tid", "INTEGER", Pushdown::kEquality},
    {"provider", "TEXT", Pushdown::kEquality},
    {"name", "TEXT", Pushdown::kEquality},
    {"opcode", "INTEGER", Pushdown::kEquality},
    {"fields", "TEXT"},
    {"stack_id", "INTEGER"},
    {"time", "TEXT"},
    {"process", "TEXT"},
    {"provider_name", "TEXT", Pushdown::kEquality},
    {"level", "INTEGER", Pushdown::kEquality},
    {"message", "TEXT"},
    {"problem", "TEXT"},
    {"version", "INTEGER"},
    {"task", "INTEGER"},
    {"keyword", "TEXT"},
    {"activity", "TEXT"},
});

bool type_fits(const TypeInfo& type, const Constraint& constraint) {
  // Loose enough for every collation, NOCASE and RTRIM too. SQLite checks each row again.
  const auto is = [&constraint](const std::string& text) {
    return !constraint.texts || std::ranges::any_of(*constraint.texts, [&text](const std::string& wanted) {
      return equals_ignoring_case(trim(text), trim(wanted));
    });
  };
  switch (constraint.column) {
    case kProvider: return is(type.provider);
    case kName: return is(type.name);
    case kProviderName: return is(type.provider_name);
    case kOpcode: return constraint.integers.contains(type.type.opcode);
    case kLevel: return constraint.integers.contains(type.type.level);
    default: return true;
  }
}

EventFilter filter_from(std::span<const Constraint> constraints) {
  EventFilter filter;
  for (const Constraint& constraint : constraints) {
    const auto& [from, to] = constraint.integers;
    if (constraint.column == kTs || from >= to) filter.range = filter.range.within(constraint.integers);
    if (!constraint.is_one_integer()) continue;
    if (constraint.column == kCpu) filter.cpu = static_cast<uint16_t>(from);
    if (constraint.column == kPid) filter.pid = static_cast<uint32_t>(from);
    if (constraint.column == kTid) filter.tid = static_cast<uint32_t>(from);
    if (constraint.column == kProcessId) filter.process = ProcessId{from};
  }
  if (std::ranges::any_of(constraints, [](const Constraint& constraint) { return constraint.column >= kProvider; })) {
    filter.type = [kept = std::vector(constraints.begin(), constraints.end())](const TypeInfo& type) {
      return std::ranges::all_of(kept, [&type](const Constraint& constraint) { return type_fits(type, constraint); });
    };
  }
  return filter;
}

class EventCursor final : public TableCursor {
 public:
  EventCursor(TraceReader& reader, std::span<const Constraint> constraints, bool descending) : reader_(reader) {
    const auto id =
        std::ranges::find_if(constraints, [](const Constraint& c) { return c.column == kId && c.is_one_integer(); });
    if (id != constraints.end()) {
      only_ = reader.find_event(id->integers.from);
    } else {
      scan_.emplace(reader, filter_from(constraints), descending ? Order::kDescending : Order::kAscending);
    }
  }

  bool next() override {
    decoded_.reset();
    if (scan_) {
      event_ = scan_->next();
    } else {
      event_ = only_ && event_ == nullptr ? &*only_ : nullptr;
    }
    return event_ != nullptr;
  }

  Cell cell(size_t column) override {
    switch (column) {
      case kId: return event_->id();
      case kTs: return event_->ts();
      case kCpu: return integer_cell(event_->cpu());
      case kPid: return id_cell(event_->pid());
      case kTid: return id_cell(event_->tid());
      case kProvider: return text_cell(event_->type().provider);
      case kName: return text_cell(event_->type().name);
      case kOpcode: return integer_cell(event_->type().type.opcode);
      case kFields: return events::fields_to_json_text(decoded().fields, events::AddressStyle::kSortable);
      case kStackId: return integer_cell(event_->stack_id());
      case kTime: return reader_.info().time_at(event_->ts()).to_string();
      case kProviderName: return text_cell(event_->type().provider_name);
      case kLevel: return integer_cell(event_->type().type.level);
      case kMessage: return decoded().message ? text_cell(*decoded().message) : Cell{};
      case kProblem: return decoded().problem ? text_cell(*decoded().problem) : Cell{};
      case kVersion: return integer_cell(event_->type().type.version);
      case kTask: return integer_cell(event_->type().type.task);
      case kKeyword: return sortable_hex_address(event_->type().type.keyword);
      case kActivity: return activity_cell();
      default: return process_cell(column);
    }
  }

  int64_t row_id() const override { return event_->id(); }

 private:
  Cell process_cell(size_t column) const {
    const Process* const process = event_->process();
    if (process == nullptr) return {};
    return column == kProcess ? text_cell(process->name) : integer_cell(process->id);
  }

  Cell activity_cell() const {
    const Guid activity = event_->record().activity;
    return activity == Guid{} ? Cell{} : Cell{activity.to_string()};
  }

  const events::DecodedEvent& decoded() {
    if (!decoded_) decoded_ = event_->decode();
    return *decoded_;
  }

  TraceReader& reader_;
  std::optional<EventScan> scan_;
  std::optional<StoredEvent> only_;
  const StoredEvent* event_ = nullptr;
  std::optional<events::DecodedEvent> decoded_;
};

class EventsTable final : public VirtualTable {
 public:
  explicit EventsTable(TraceReader& reader) : reader_(reader) {}

  std::string_view name() const override { return "events"; }
  std::string_view description() const override { return "One event, with its payload as JSON in `fields`."; }
  std::span<const Column> columns() const override { return kEventColumns; }
  double row_count() const override { return static_cast<double>(reader_.info().events); }
  std::vector<size_t> natural_order() const override { return {kTs, kId}; }
  std::unique_ptr<TableCursor> open(std::span<const Constraint> constraints, bool descending) override {
    return std::make_unique<EventCursor>(reader_, constraints, descending);
  }

 private:
  TraceReader& reader_;
};

}  // namespace

std::unique_ptr<VirtualTable> make_events_table(TraceReader& reader) {
  return std::make_unique<EventsTable>(reader);
}

}  // namespace etwlens::storage
