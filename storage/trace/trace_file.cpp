#include "storage/trace/trace_file.h"

#include <algorithm>
#include <array>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "storage/chunks/damage.h"

namespace etwlens::storage {
namespace {

constexpr std::array<std::string_view, 1> kTraceSteps = {R"sql(
CREATE TABLE trace(name TEXT, kind TEXT, session TEXT, made_up INTEGER, always_on INTEGER, by_hand INTEGER,
  revision INTEGER, start INTEGER, first_ts INTEGER, last_ts INTEGER, events INTEGER, last_event_id INTEGER,
  os_build INTEGER, cpus INTEGER, pointer_size INTEGER, whole_from INTEGER, losses BLOB, anchors BLOB);
CREATE TABLE warnings(id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE facts(name TEXT, value TEXT);
CREATE TABLE manifests(id INTEGER PRIMARY KEY, file BLOB);
CREATE TABLE types(id INTEGER PRIMARY KEY, header BLOB, naming BLOB);
CREATE TABLE chunks(first_id INTEGER PRIMARY KEY, stream INTEGER, count INTEGER, bytes INTEGER, first_ts INTEGER,
  last_ts INTEGER, frequency INTEGER, origin_raw INTEGER, origin INTEGER, summary BLOB);
CREATE TABLE chunk_data(first_id INTEGER PRIMARY KEY, headers BLOB, body BLOB);
CREATE TABLE expired_processes(pid INTEGER PRIMARY KEY, count INTEGER);
CREATE TABLE dump_reading(ts INTEGER, awaits_symbols INTEGER);
CREATE TABLE dump_loggers(id INTEGER, name TEXT, source INTEGER, buffer_size INTEGER, buffers INTEGER, events INTEGER,
  first_ts INTEGER, last_ts INTEGER);

CREATE TABLE derived(version INTEGER, prunings INTEGER);
INSERT INTO derived VALUES(0, 0);
CREATE TABLE process_records(pid INTEGER, ts INTEGER, change INTEGER, parent_pid INTEGER, key INTEGER,
  exit_status INTEGER, name TEXT, command_line TEXT);
CREATE TABLE thread_records(tid INTEGER, ts INTEGER, change INTEGER, pid INTEGER, name TEXT);
CREATE TABLE image_records(pid INTEGER, ts INTEGER, change INTEGER, base INTEGER, size INTEGER, time_stamp INTEGER,
  path TEXT, pdb TEXT, pdb_key TEXT);
CREATE TABLE stack_parts(id INTEGER PRIMARY KEY, frames BLOB);
CREATE TABLE stack_keys(key INTEGER, ts INTEGER, part INTEGER, PRIMARY KEY(key, ts, part)) WITHOUT ROWID;
CREATE TABLE stack_links(chunk INTEGER PRIMARY KEY, first_ts INTEGER, last_ts INTEGER, links BLOB);
)sql"};

constexpr std::string_view kStoredList = "A stored list of the trace";

ByteBuffer encode_losses(const std::vector<Loss>& losses) {
  ByteWriter out;
  for (const Loss& loss : losses) {
    out.write(loss.stage).i64(loss.range.from).i64(loss.range.to).varint(loss.events).varint(loss.buffers);
  }
  return out.take();
}

std::vector<Loss> decode_losses(Bytes blob) {
  std::vector<Loss> losses;
  for (ByteCursor in(blob, kStoredList); !in.at_end();) {
    losses.push_back({in.read<LossStage>(), {in.i64(), in.i64()}, in.varint(), in.varint()});
    if (losses.back().stage > LossStage::kStore) throw_damaged_trace();
  }
  return losses;
}

ByteBuffer encode_anchors(const std::vector<Anchor>& anchors) {
  ByteWriter out;
  for (const Anchor& anchor : anchors) out.i64(anchor.ts).i64(anchor.time.ticks);
  return out.take();
}

std::vector<Anchor> decode_anchors(Bytes blob) {
  std::vector<Anchor> anchors;
  for (ByteCursor in(blob, kStoredList); !in.at_end();) {
    anchors.push_back({std::clamp(in.i64(), -kMaxNanos, kMaxNanos), {in.i64()}});
  }
  return anchors;
}

// The one list of a stored type's members, in their stored order.
template <typename Type, typename Visit>
void for_each_member(Type& type, const Visit& visit) {
  const auto visit_all = [&visit](auto&... member) { (visit(member), ...); };
  visit_all(type.provider, type.kind, type.pointer_size, type.id, type.version, type.opcode, type.level, type.channel,
            type.task, type.keyword, type.flags, type.property);
}

}  // namespace

const sqlite::StoredFormat kTraceFormat{.name = "trace file", .application_id = 0x45544C54, .steps = kTraceSteps};

void reset_derived_tables(sqlite::Database& database, std::optional<Nanos> whole_from) {
  for (const std::string table : {"process_records", "thread_records", "image_records"}) {
    database.prepare("DELETE FROM " + table + " WHERE ts >= ?").run(whole_from.value_or(-kMaxNanos));
  }
  database.execute("DELETE FROM stack_parts; DELETE FROM stack_keys; DELETE FROM stack_links");
  database.prepare("UPDATE derived SET version = ?").run(kDerivedVersion);
}

bool derived_tables_are_current(sqlite::Database& database) {
  return database.integer("SELECT version FROM derived") >= kDerivedVersion;
}

void save_trace_info(sqlite::Database& database, const TraceInfo& info) {
  database
      .prepare(
          "REPLACE INTO trace(rowid, name, kind, session, made_up, always_on, by_hand, revision, start, first_ts,"
          " last_ts, events, last_event_id, os_build, cpus, pointer_size, whole_from, losses, anchors)"
          " VALUES(1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .run(info.name, info.kind, info.session, info.made_up, info.is_always_on, info.is_by_hand, info.revision,
           info.start.ticks, info.first_ts, info.last_ts, info.events, info.last_event_id, info.os_build, info.cpus,
           info.pointer_size, info.whole_from, encode_losses(info.losses), encode_anchors(info.anchors));
  database.execute("DELETE FROM warnings; DELETE FROM facts");
  sqlite::Statement insert_warning = database.prepare("INSERT INTO warnings(text) VALUES(?)");
  for (const std::string& warning : info.warnings) insert_warning.run(warning);
  sqlite::Statement insert_fact = database.prepare("INSERT INTO facts VALUES(?, ?)");
  for (const auto& [name, value] : info.facts) insert_fact.run(name, value);
}

TraceInfo load_trace_info(sqlite::Database& database) {
  sqlite::Statement row = database.prepare("SELECT * FROM trace");
  if (!row.step()) throw_damaged_trace();
  TraceInfo info{.name = row.text(0),
                 .kind = row.text(1),
                 .session = row.text(2),
                 .made_up = row.integer<bool>(3),
                 .is_always_on = row.integer<bool>(4),
                 .is_by_hand = row.integer<bool>(5),
                 .revision = row.integer(6),
                 .start = {row.integer(7)},
                 .first_ts = row.integer(8),
                 .last_ts = row.integer(9),
                 .events = row.integer<uint64_t>(10),
                 .last_event_id = row.integer(11),
                 .os_build = row.integer<uint32_t>(12),
                 .cpus = row.integer<uint32_t>(13),
                 .pointer_size = row.integer<uint32_t>(14),
                 .whole_from = row.optional_integer(15),
                 .losses = decode_losses(row.blob(16)),
                 .anchors = decode_anchors(row.blob(17))};
  if (info.first_ts < -kMaxNanos || info.first_ts > info.last_ts || info.last_ts > kMaxNanos) throw_damaged_trace();
  for (auto warning = database.prepare("SELECT text FROM warnings ORDER BY id"); warning.step();) {
    info.warnings.push_back(warning.text(0));
  }
  for (auto fact = database.prepare("SELECT * FROM facts"); fact.step();) info.facts[fact.text(0)] = fact.text(1);
  return info;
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
    if (stored.type.pointer_size != 4 && stored.type.pointer_size != 8) throw_damaged_trace();
    const Bytes naming = row.blob(1);
    stored.naming.assign(naming.begin(), naming.end());
  }
  return types;
}

}  // namespace etwlens::storage
