#include "storage/trace/trace_file.h"

#include <array>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "storage/chunks/compression.h"

namespace etwlens::storage {
namespace {

constexpr std::array<std::string_view, 1> kSteps = {R"sql(
CREATE TABLE trace(name TEXT, kind TEXT, made_up INTEGER, start INTEGER, first_ts INTEGER, last_ts INTEGER,
  events INTEGER, events_lost INTEGER, buffers_lost INTEGER, os_build INTEGER, cpus INTEGER, pointer_size INTEGER);
CREATE TABLE warnings(id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE clocks(id INTEGER PRIMARY KEY, frequency INTEGER, origin_raw INTEGER, origin INTEGER);
CREATE TABLE types(id INTEGER PRIMARY KEY, header BLOB, naming BLOB);
CREATE TABLE chunks(first_id INTEGER PRIMARY KEY, stream INTEGER, clock INTEGER, count INTEGER, first_ts INTEGER,
  last_ts INTEGER, summary BLOB);
CREATE TABLE chunk_data(first_id INTEGER PRIMARY KEY, headers BLOB, body BLOB);
CREATE TABLE derived(version INTEGER);
)sql"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kDerivedTables = {{
    {"process_records",
     "(pid INTEGER, ts INTEGER, change INTEGER, parent_pid INTEGER, key INTEGER, exit_status INTEGER, name TEXT,"
     " command_line TEXT)"},
    {"thread_records", "(tid INTEGER, ts INTEGER, change INTEGER, pid INTEGER, name TEXT)"},
    {"image_records",
     "(pid INTEGER, ts INTEGER, change INTEGER, base INTEGER, size INTEGER, time_stamp INTEGER, path TEXT, pdb TEXT,"
     " pdb_key TEXT)"},
    {"stack_parts", "(id INTEGER PRIMARY KEY, hash INTEGER, frames BLOB)"},
    {"stack_keys", "(key INTEGER, ts INTEGER, part INTEGER, PRIMARY KEY(key, ts, part)) WITHOUT ROWID"},
    {"stack_links", "(chunk INTEGER PRIMARY KEY, first_ts INTEGER, last_ts INTEGER, links BLOB)"},
}};

// The one list of a stored type's members, in their stored order.
template <typename Type, typename Visit>
void for_each_member(Type& type, const Visit& visit) {
  const auto visit_all = [&visit](auto&... member) { (visit(member), ...); };
  visit_all(type.provider, type.kind, type.pointer_size, type.id, type.version, type.opcode, type.level, type.channel,
            type.task, type.keyword, type.flags, type.property);
}

}  // namespace

const sqlite::StoredFormat kTraceFormat{.name = "trace file", .application_id = 0x45544C54, .steps = kSteps};

void reset_derived_tables(sqlite::Database& database) {
  for (const auto& [name, columns] : kDerivedTables) {
    database.execute("DROP TABLE IF EXISTS " + std::string(name));
    database.execute("CREATE TABLE " + std::string(name) + std::string(columns));
  }
  database.execute("DELETE FROM derived");
  database.prepare("INSERT INTO derived VALUES(?)").run(kDerivedVersion);
}

bool derived_tables_are_current(sqlite::Database& database) {
  return database.integer("SELECT version FROM derived") == kDerivedVersion;
}

void save_trace_info(sqlite::Database& database, const TraceInfo& info) {
  database.execute("DELETE FROM trace; DELETE FROM warnings");
  database.prepare("INSERT INTO trace VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .run(info.name, info.kind, info.made_up, info.start.ticks, info.first_ts, info.last_ts, info.events,
           info.events_lost, info.buffers_lost, info.os_build, info.cpus, info.pointer_size);
  sqlite::Statement insert = database.prepare("INSERT INTO warnings(text) VALUES(?)");
  for (const std::string& warning : info.warnings) insert.run(warning);
}

TraceInfo load_trace_info(sqlite::Database& database) {
  sqlite::Statement row = database.prepare("SELECT * FROM trace");
  if (!row.step()) throw_damaged_chunk();
  TraceInfo info{.name = row.text(0),
                 .kind = row.text(1),
                 .made_up = row.integer<bool>(2),
                 .start = {row.integer(3)},
                 .first_ts = row.integer(4),
                 .last_ts = row.integer(5),
                 .events = row.integer<uint64_t>(6),
                 .events_lost = row.integer<uint64_t>(7),
                 .buffers_lost = row.integer<uint64_t>(8),
                 .os_build = row.integer<uint32_t>(9),
                 .cpus = row.integer<uint32_t>(10),
                 .pointer_size = row.integer<uint32_t>(11)};
  if (info.first_ts < -kMaxNanos || info.first_ts > info.last_ts || info.last_ts > kMaxNanos) throw_damaged_chunk();
  for (auto warning = database.prepare("SELECT text FROM warnings ORDER BY id"); warning.step();) {
    info.warnings.push_back(warning.text(0));
  }
  return info;
}

void save_clocks(sqlite::Database& database, const std::vector<Clock>& clocks) {
  sqlite::Statement insert = database.prepare("INSERT OR REPLACE INTO clocks VALUES(?, ?, ?, ?)");
  for (size_t id = 0; id < clocks.size(); ++id) {
    insert.run(id, clocks[id].frequency, clocks[id].origin_raw, clocks[id].origin);
  }
}

std::vector<Clock> load_clocks(sqlite::Database& database) {
  std::vector<Clock> clocks;
  for (auto row = database.prepare("SELECT frequency, origin_raw, origin FROM clocks ORDER BY id"); row.step();) {
    const Clock& clock = clocks.emplace_back(Clock{row.integer(0), row.integer(1), row.integer(2)});
    if (clock.frequency < 1 || clock.frequency > Clock::kMaxFrequency) throw_damaged_chunk();
  }
  return clocks;
}

void append_type(sqlite::Database& database, size_t id, const StoredType& stored) {
  ByteWriter header;
  for_each_member(stored.type, [&header](const auto& member) { header.write(member); });
  database.prepare("INSERT INTO types VALUES(?, ?, ?)").run(id, header.view(), stored.naming);
}

std::vector<StoredType> load_types(sqlite::Database& database) {
  std::vector<StoredType> types;
  for (auto row = database.prepare("SELECT header, naming FROM types ORDER BY id"); row.step();) {
    StoredType& stored = types.emplace_back();
    ByteCursor header(row.blob(0), "A stored event type");
    for_each_member(stored.type, [&header]<typename Member>(Member& member) { member = header.read<Member>(); });
    if (stored.type.pointer_size != 4 && stored.type.pointer_size != 8) throw_damaged_chunk();
    const Bytes naming = row.blob(1);
    stored.naming.assign(naming.begin(), naming.end());
  }
  return types;
}

}  // namespace etwlens::storage
