#include "storage/queries/io/tables.h"

#include <algorithm>
#include <array>

#include "decoder/base/nt_status.h"
#include "decoder/io/status.h"
#include "storage/queries/io/operation_scan.h"
#include "storage/queries/io/packet_scan.h"

namespace etwlens::storage {
namespace {

// Every table here begins with these, which start_io_row() fills.
constexpr auto kCommonIoColumns = std::to_array<Column>({{"ts", "INTEGER", Column::Pushdown::kRange},
                                                         {"event_id", "INTEGER"},
                                                         {"pid", "INTEGER"},
                                                         {"process_id", "INTEGER"},
                                                         {"process", "TEXT"},
                                                         {"operation", "TEXT"}});

template <size_t First, size_t Second>
constexpr std::array<Column, First + Second> joined_columns(const std::array<Column, First>& first,
                                                            const Column (&second)[Second]) {
  std::array<Column, First + Second> columns{};
  std::copy_n(second, Second, std::copy_n(first.begin(), First, columns.begin()));
  return columns;
}

constexpr auto kNetworkColumns = joined_columns(kCommonIoColumns, {{"protocol", "TEXT"},
                                                                   {"local_address", "TEXT"},
                                                                   {"local_port", "INTEGER"},
                                                                   {"remote_address", "TEXT"},
                                                                   {"remote_port", "INTEGER"},
                                                                   {"bytes", "INTEGER"},
                                                                   {"failure_code", "INTEGER"}});
constexpr auto kTimedIoColumns =
    joined_columns(kCommonIoColumns, {{"tid", "INTEGER"}, {"start_ts", "INTEGER"}, {"duration_ns", "INTEGER"}});
constexpr auto kTransferColumns =
    joined_columns(kTimedIoColumns, {{"file", "TEXT"}, {"bytes", "INTEGER"}, {"byte_offset", "INTEGER"}});
constexpr auto kDiskIoColumns = joined_columns(kTransferColumns, {{"disk", "INTEGER"}});
constexpr auto kFileIoColumns =
    joined_columns(kTransferColumns, {{"status", "INTEGER"}, {"status_name", "TEXT"}, {"failed", "INTEGER"}});
constexpr auto kRegistryColumns = joined_columns(
    kTimedIoColumns,
    {{"key", "TEXT"}, {"value", "TEXT"}, {"status", "INTEGER"}, {"status_name", "TEXT"}, {"failed", "INTEGER"}});

template <typename Stored>
void start_io_row(std::vector<Cell>& row, const Stored& stored, std::string_view operation) {
  const Process* const process = stored.owner.process;
  row = {integer_cell(stored.ts),
         integer_cell(stored.event),
         id_cell(stored.owner.pid),
         process != nullptr ? integer_cell(static_cast<int64_t>(process->id)) : Cell(),
         process != nullptr ? text_cell(process->name) : Cell(),
         operation};
}

class PacketRows final : public RowSource {
 public:
  PacketRows(TraceReader& reader, TimeRange range)
      : unknown_layouts_(range), scan_(reader, {.events = {.range = range}}, unknown_layouts_) {}

  bool next(std::vector<Cell>& row) override {
    const StoredPacket* const packet = scan_.next();
    if (packet == nullptr) return false;
    start_io_row(row, *packet, io::kTransportNames[static_cast<size_t>(packet->transport)]);
    row.emplace_back(io::protocol_name(packet->protocol));
    for (const io::Endpoint& end : {packet->local, packet->remote}) {
      const bool is_known = end.address_size != 0;
      row.push_back(is_known ? Cell(end.address_text()) : Cell());
      row.push_back(is_known ? integer_cell(end.port) : Cell());
    }
    row.insert(row.end(), {integer_cell(packet->bytes), integer_cell(packet->failure_code)});
    return true;
  }

 private:
  UnknownLayouts unknown_layouts_;
  PacketScan scan_;
};

class IoRows final : public RowSource {
 public:
  IoRows(TraceReader& reader, io::Source source, TimeRange range)
      : unknown_layouts_(range), scan_(reader, {.source = source, .events = {.range = range}}, unknown_layouts_) {}

  bool next(std::vector<Cell>& row) override {
    const StoredIo* const operation = scan_.next();
    if (operation == nullptr) return false;
    const io::Source source = operation->action->source;
    start_io_row(row, *operation, operation->action->name);
    row.insert(row.end(), {id_cell(operation->tid), integer_cell(operation->start), integer_cell(operation->duration),
                           text_cell(operation->path)});
    if (source == io::Source::kRegistry) {
      row.push_back(text_cell(operation->value));
    } else {
      row.insert(row.end(), {integer_cell(operation->bytes), integer_cell(operation->offset)});
    }
    if (source == io::Source::kDisk) row.push_back(integer_cell(operation->disk));
    if (io::has_status(source)) {
      row.push_back(integer_cell(operation->status));
      row.push_back(operation->status ? text_cell(nt_status_name(*operation->status)) : Cell());
      row.push_back(operation->status ? integer_cell(operation->has_failed()) : Cell());
    }
    return true;
  }

 private:
  UnknownLayouts unknown_layouts_;
  IoScan scan_;
};

template <io::Source Wanted>
std::unique_ptr<RowSource> open_io_rows(TraceReader& reader, TimeRange range) {
  return std::make_unique<IoRows>(reader, Wanted, range);
}

}  // namespace

const TypedTable kNetworkTable{"network", "One event of TCP or UDP.", kNetworkColumns, open_rows<PacketRows>};
const TypedTable kDiskIoTable{"disk_io", "One request to a disk, at its end.", kDiskIoColumns,
                              open_io_rows<io::Source::kDisk>};
const TypedTable kFileIoTable{"file_io", "One operation on a file, at its start.", kFileIoColumns,
                              open_io_rows<io::Source::kFile>};
const TypedTable kHardFaultsTable{"hard_faults", "One page fault that read from disk, at its end.", kTransferColumns,
                                  open_io_rows<io::Source::kHardFault>};
const TypedTable kRegistryTable{"registry", "One operation on a registry key, at its end.", kRegistryColumns,
                                open_io_rows<io::Source::kRegistry>};

}  // namespace etwlens::storage
