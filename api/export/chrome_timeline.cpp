#include "api/export/chrome_timeline.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "api/export/chrome_trace.h"
#include "decoder/events/fields_json.h"
#include "storage/chunks/streams.h"
#include "storage/queries/export/table_rows.h"
#include "storage/trace/event_scan.h"

namespace etwlens::api {
namespace {

// An SQL table whose rows last for a time. Perfetto shows each such table as a process.
struct SliceTable {
  std::string_view table;
  std::string_view title;
  std::string_view track_column;
  std::string_view name_column;
  std::string_view duration_column = "duration_ns";
  std::string_view start_column = "ts";
};

constexpr auto kSliceTables = std::to_array<SliceTable>({
    {"cpu_runs", "Processors", "cpu", "process"},
    {"idle_periods", "Idle states", "cpu", "state"},
    {"interrupts", "DPCs and ISRs", "cpu", "symbol"},
    {"system_calls", "System calls", "tid", "symbol"},
    {"thread_waits", "Waits", "tid", "reason", "wait_ns"},
    {"disk_io", "Disks", "disk", "file", "duration_ns", "start_ts"},
});

// Windows' pids are multiples of four, so these are no process's.
uint32_t pid_of_table(size_t index) {
  return static_cast<uint32_t>(4 * index + 1);
}

std::string cell_text(const storage::Cell& cell) {
  if (const auto* const number = std::get_if<int64_t>(&cell)) return std::to_string(*number);
  const auto* const text = std::get_if<std::string>(&cell);
  return text != nullptr ? *text : "unknown";
}

size_t column_index(const storage::TableInfo& table, std::string_view name) {
  const auto found = std::ranges::find(table.columns, name, &storage::TableInfo::ColumnInfo::name);
  if (found == table.columns.end()) throw std::logic_error(fmt::format("{} has no {}", table.name, name));
  return static_cast<size_t>(found - table.columns.begin());
}

// Perfetto drops slices that overlap without nesting, so a slice goes on the first of its key's tracks that is free.
class SliceTracks {
 public:
  SliceTracks(ChromeTraceWriter& writer, uint32_t pid, const SliceTable& table)
      : writer_(writer), pid_(pid), table_(table) {}

  ChromeTraceWriter::Track place(const std::string& key, TimeRange slice) {
    std::vector<Row>& rows = rows_[key];
    auto row = std::ranges::find_if(rows, [slice](const Row& other) { return other.busy_until <= slice.from; });
    if (row == rows.end()) {
      if (count_ == 0) writer_.name_process(pid_, table_.title);
      row = rows.insert(rows.end(), Row{++count_});
      writer_.name_thread({pid_, row->tid}, fmt::format("{} {}", table_.track_column, key));
    }
    row->busy_until = slice.to;
    return {pid_, row->tid};
  }

 private:
  struct Row {
    uint32_t tid = 0;
    Nanos busy_until = 0;
  };

  ChromeTraceWriter& writer_;
  uint32_t pid_;
  const SliceTable& table_;
  std::map<std::string, std::vector<Row>> rows_;
  uint32_t count_ = 0;
};

void write_slices(storage::TraceReader& reader, TimeRange range, size_t index, ChromeTraceWriter& writer) {
  const SliceTable& slices = kSliceTables.at(index);
  const std::vector<storage::TableInfo> catalog = storage::table_catalog(reader);
  const storage::TableInfo& table = *std::ranges::find(catalog, slices.table, &storage::TableInfo::name);
  const size_t duration_column = column_index(table, slices.duration_column);
  const size_t start_column = column_index(table, slices.start_column);
  const size_t track_column = column_index(table, slices.track_column);
  const size_t name_column = column_index(table, slices.name_column);
  SliceTracks tracks(writer, pid_of_table(index), slices);
  storage::for_each_row(reader, table, range, [&](std::span<const storage::Cell> row) {
    const auto* const duration = std::get_if<int64_t>(&row[duration_column]);
    const auto* const start = std::get_if<int64_t>(&row[start_column]);
    const Nanos ts = start != nullptr ? *start : std::get<int64_t>(row.front());
    const TimeRange slice = {ts, ts + (duration != nullptr ? *duration : 0)};
    writer.slice(tracks.place(cell_text(row[track_column]), slice), slices.table, cell_text(row[name_column]), slice);
  });
}

void write_names(const storage::TraceIndex& index, TimeRange range, ChromeTraceWriter& writer) {
  const auto is_named_and_alive = [range](const auto& life) {
    return !life.name.empty() && life.start.value_or(range.from) < range.to &&
           life.end.value_or(range.to) >= range.from;
  };
  for (const storage::Process& process : index.processes.all()) {
    if (is_named_and_alive(process)) writer.name_process(process.pid, process.name);
  }
  for (const storage::Thread& thread : index.threads.all()) {
    if (is_named_and_alive(thread)) writer.name_thread({thread.pid, thread.tid}, thread.name);
  }
}

void write_instants(storage::TraceReader& reader, TimeRange range, ChromeTraceWriter& writer) {
  const auto is_shown = [](const storage::TypeInfo& info) {
    return storage::stream_of(info.type) == storage::Stream::kProviders || info.name == "Process/Start" ||
           info.name == "Process/Stop";
  };
  storage::EventScan scan(reader, {.range = range, .type = is_shown});
  while (const storage::StoredEvent* const event = scan.next()) {
    const std::string fields = events::fields_to_json_text(event->decode().fields, events::AddressStyle::kShort);
    const auto or_zero = [](uint32_t id) { return id == kNoId ? 0 : id; };
    writer.instant({or_zero(event->pid()), or_zero(event->tid())}, event->type().provider_name, event->type().name,
                   event->ts(), {{"id", event->id()}, {"fields", std::string_view(fields)}});
  }
}

}  // namespace

void write_chrome_timeline(storage::TraceReader& reader, TimeRange range, Output& output) {
  ChromeTraceWriter writer(output);
  write_names(reader.index(), range, writer);
  for (size_t index = 0; index < kSliceTables.size(); ++index) write_slices(reader, range, index, writer);
  write_instants(reader, range, writer);
  writer.finish();
}

}  // namespace etwlens::api
