#include "storage/tables/list_tables.h"

#include <array>

#include "decoder/base/text.h"
#include "storage/queries/event_counts.h"
#include "storage/tables/cell.h"

namespace etwlens::storage {
namespace {

void fill_processes(TraceReader& reader, sqlite::Database& database) {
  sqlite::Statement insert = database.prepare("INSERT INTO processes VALUES(?, ?, ?, ?, ?, ?, ?, ?)");
  for (const Process& process : reader.index().processes.all()) {
    insert.run(process.id, process.pid, text_or_null(process.name), text_or_null(process.command_line),
               process.parent_pid, process.start, process.end, process.exit_status);
  }
}

void fill_threads(TraceReader& reader, sqlite::Database& database) {
  sqlite::Statement insert = database.prepare("INSERT INTO threads VALUES(?, ?, ?, ?, ?, ?)");
  for (const Thread& thread : reader.index().threads.all()) {
    const Process* const process = reader.index().process_of(thread);
    insert.run(thread.tid, thread.pid, process != nullptr ? std::optional(process->id) : std::nullopt,
               text_or_null(thread.name), thread.start, thread.end);
  }
}

void fill_modules(TraceReader& reader, sqlite::Database& database) {
  sqlite::Statement insert = database.prepare("INSERT INTO modules VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (const Module& module : reader.index().modules.all()) {
    insert.run(module.pid, module.process, text_or_null(module.name), text_or_null(module.path),
               sortable_hex_address(module.base), module.size, text_or_null(module.key), text_or_null(module.pdb),
               text_or_null(module.pdb_key), module.start, module.end);
  }
}

void fill_event_types(TraceReader& reader, sqlite::Database& database) {
  sqlite::Statement insert = database.prepare("INSERT INTO event_types VALUES(?, ?, ?, ?)");
  for (const NameCount& type : count_by_name(reader, {})) {
    insert.run(type.provider, text_or_null(type.provider_name), type.name, type.count);
  }
}

constexpr auto kTables = std::to_array<ListTable>({
    {"processes", "One lifetime of a process.",
     "process_id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, command_line TEXT, parent_pid INTEGER, "
     "start_ts INTEGER, end_ts INTEGER, exit_status INTEGER",
     fill_processes},
    {"threads", "One lifetime of a thread.",
     "tid INTEGER, pid INTEGER, process_id INTEGER, name TEXT, start_ts INTEGER, end_ts INTEGER", fill_threads},
    {"modules", "One stay of an image at an address.",
     "pid INTEGER, process_id INTEGER, name TEXT, path TEXT, base TEXT, size INTEGER, key TEXT, pdb TEXT, "
     "pdb_key TEXT, load_ts INTEGER, unload_ts INTEGER",
     fill_modules},
    {"event_types", "How many events have a provider and name.",
     "provider TEXT, provider_name TEXT, name TEXT, count INTEGER", fill_event_types},
});

}  // namespace

std::span<const ListTable> list_tables() {
  return kTables;
}

}  // namespace etwlens::storage
