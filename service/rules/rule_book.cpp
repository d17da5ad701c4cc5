#include "service/rules/rule_book.h"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/core.h>

#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::rules {
namespace {

using Action = api::FiringAction;

constexpr std::array<std::string_view, 1> kBookSteps = {R"sql(
CREATE TABLE rules(name TEXT PRIMARY KEY, definition TEXT, configured INTEGER, disabled_reason TEXT, firings INTEGER,
  after_firing INTEGER, trace TEXT, event INTEGER);
CREATE TABLE passed_traces(rule TEXT, trace TEXT, PRIMARY KEY(rule, trace)) WITHOUT ROWID;
CREATE TABLE made_traces(trace TEXT PRIMARY KEY, rule TEXT) WITHOUT ROWID;
CREATE TABLE series(name TEXT PRIMARY KEY, first_firing INTEGER, last_firing INTEGER) WITHOUT ROWID;
CREATE TABLE firings(id INTEGER PRIMARY KEY AUTOINCREMENT, rule TEXT, trace TEXT, ts INTEGER, time INTEGER,
  noticed INTEGER, value_bits INTEGER, pid INTEGER, details TEXT, cause TEXT, since INTEGER, until INTEGER);
CREATE INDEX firings_by_rule ON firings(rule, id);
CREATE TABLE actions(firing INTEGER, kind INTEGER, state INTEGER, attempts INTEGER, trace TEXT, snapshot TEXT,
  note TEXT, definition TEXT, PRIMARY KEY(firing, kind));
CREATE INDEX pending_actions ON actions(firing) WHERE state = 0;
)sql"};

constexpr std::string_view kFiringColumns =
    "f.id, f.rule, f.trace, f.ts, f.time, f.noticed, f.value_bits, f.pid, f.details";
constexpr int kFiringColumnCount = 9;
constexpr std::string_view kActionColumns = "a.kind, a.state, a.attempts, a.trace, a.snapshot, a.note";
constexpr int kActionColumnCount = 6;
constexpr int kRememberedCauses = 2000;
constexpr size_t kSeriesNameBytes = 8;

api::Firing read_firing(const sqlite::Statement& row) {
  return {.id = row.integer(0),
          .rule = row.text(1),
          .trace = row.text(2),
          .ts = row.integer(3),
          .time = {row.integer(4)},
          .noticed = {row.integer(5)},
          .value = row.is_null(6) ? std::nullopt : std::optional(std::bit_cast<double>(row.integer(6))),
          .pid = row.optional_integer<uint32_t>(7),
          .details = row.text(8)};
}

Action read_action(const sqlite::Statement& row, int first) {
  return {.kind = row.integer<Action::Kind>(first),
          .state = row.integer<Action::State>(first + 1),
          .attempts = row.integer<uint32_t>(first + 2),
          .trace = row.text(first + 3),
          .snapshot = row.text(first + 4),
          .note = row.text(first + 5)};
}

}  // namespace

const sqlite::StoredFormat kBookFormat{.name = "file of rules", .application_id = 0x45544C52, .steps = kBookSteps};

std::string trace_name_for(const api::Firing& firing) {
  return fmt::format("{}-{}", firing.rule, firing.id);
}

RuleBook::RuleBook(const std::string& data_folder)
    : series_("firings-" + os::random_hex(kSeriesNameBytes)),
      database_(os::join(data_folder, kBookFileName), sqlite::Database::Access::kCreate) {
  kBookFormat.migrate(database_);
  database_.execute("PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL");
}

std::vector<SavedRule> RuleBook::rules() {
  const std::lock_guard lock(mutex_);
  std::vector<SavedRule> saved;
  sqlite::Statement passed = database_.prepare("SELECT trace FROM passed_traces WHERE rule = ?");
  for (auto row = database_.prepare("SELECT * FROM rules"); row.step();) {
    saved.push_back({row.text(0), row.text(1), row.integer<bool>(2), row.text(3), row.integer<uint32_t>(4),
                     row.integer(5), Cursor{row.text(6), row.integer(7)}});
    for (passed.with(saved.back().name); passed.step();) saved.back().cursor.passed.push_back(passed.text(0));
  }
  return saved;
}

void RuleBook::save(const SavedRule& rule, std::span<CausedFiring> firings,
                    const std::map<int64_t, storage::RuleCauses::Cause>& grown) {
  const std::lock_guard lock(mutex_);
  sqlite::Transaction transaction(database_);
  database_.prepare("REPLACE INTO rules VALUES(?, ?, ?, ?, ?, ?, ?, ?)")
      .run(rule.name, rule.definition, rule.is_configured, rule.disabled_reason, rule.firings, rule.after_firing,
           rule.cursor.trace, rule.cursor.event);
  save_passed_traces(rule);
  for (const auto& [id, cause] : grown) {
    database_.prepare("UPDATE firings SET since = ?, until = ? WHERE id = ?").run(cause.since, cause.until, id);
  }
  for (CausedFiring& caused : firings) add(caused, rule.definition);
  if (!firings.empty()) trim_log(firings.back().firing.id);
  transaction.commit();
}

void RuleBook::save_passed_traces(const SavedRule& rule) {
  database_.prepare("DELETE FROM passed_traces WHERE rule = ?").run(rule.name);
  sqlite::Statement insert = database_.prepare("INSERT INTO passed_traces VALUES(?, ?)");
  for (const std::string& trace : rule.cursor.passed) insert.run(rule.name, trace);
}

void RuleBook::trim_log(int64_t last_id) {
  database_.execute(
      fmt::format("DELETE FROM firings WHERE id <= {0}; DELETE FROM actions WHERE firing <= {0};"
                  " DELETE FROM series WHERE last_firing <= {0}",
                  last_id - kMaxLoggedFirings));
}

void RuleBook::add(CausedFiring& caused, const std::string& definition) {
  api::Firing& firing = caused.firing;
  const auto value_bits = firing.value ? std::optional(std::bit_cast<int64_t>(*firing.value)) : std::nullopt;
  database_.prepare("INSERT INTO firings VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .run(firing.rule, firing.trace, firing.ts, firing.time.ticks, firing.noticed.ticks, value_bits, firing.pid,
           firing.details, caused.cause, caused.since, caused.until);
  firing.id = database_.last_row_id();
  database_.prepare("INSERT INTO series VALUES(?1, ?2, ?2) ON CONFLICT(name) DO UPDATE SET last_firing = ?2")
      .run(series_, firing.id);
  for (const Action& action : firing.actions) {
    database_.prepare("INSERT INTO actions VALUES(?, ?, 0, 0, '', '', '', ?)").run(firing.id, action.kind, definition);
  }
}

void RuleBook::remove(const std::string& rule) {
  const std::lock_guard lock(mutex_);
  sqlite::Transaction transaction(database_);
  database_.prepare("DELETE FROM rules WHERE name = ?").run(rule);
  save_passed_traces({.name = rule});
  transaction.commit();
}

int64_t RuleBook::last_firing() {
  const std::lock_guard lock(mutex_);
  return database_.integer("SELECT max(id) FROM firings");
}

std::vector<CausedFiring> RuleBook::causes_of(const SavedRule& rule) {
  const std::lock_guard lock(mutex_);
  std::vector<CausedFiring> causes;
  sqlite::Statement row = database_.prepare(
      "SELECT id, trace, ts, time, cause, since, until FROM firings WHERE rule = ? AND id > ? ORDER BY id DESC LIMIT "
      "?");
  for (row.with(rule.name, rule.after_firing, kRememberedCauses); row.step();) {
    causes.push_back({{.id = row.integer(0), .trace = row.text(1), .ts = row.integer(2), .time = {row.integer(3)}},
                      row.text(4),
                      row.integer(5),
                      row.integer(6)});
  }
  return causes;
}

std::vector<api::Firing> RuleBook::firings_after(int64_t id, size_t limit, const std::string& rule) {
  return select_firings(">", "ASC", id, limit, rule);
}

std::vector<api::Firing> RuleBook::firings_before(int64_t id, size_t limit, const std::string& rule) {
  return select_firings("<", "DESC", id, limit, rule);
}

std::vector<api::Firing> RuleBook::select_firings(std::string_view comparison, std::string_view order, int64_t id,
                                                  size_t limit, const std::string& rule) {
  const std::lock_guard lock(mutex_);
  std::vector<api::Firing> firings;
  sqlite::Statement row =
      database_.prepare(fmt::format("SELECT {} FROM firings f WHERE id {} ? AND {} = ? ORDER BY id {} LIMIT ?",
                                    kFiringColumns, comparison, rule.empty() ? "''" : "rule", order));
  sqlite::Statement action =
      database_.prepare(fmt::format("SELECT {} FROM actions a WHERE firing = ? ORDER BY kind", kActionColumns));
  for (row.with(id, rule, limit); row.step();) {
    api::Firing& firing = firings.emplace_back(read_firing(row));
    for (action.with(firing.id); action.step();) {
      if (firing.actions.emplace_back(read_action(action, 0)).kind == Action::Kind::kKeep) {
        firing.kept_as = trace_name_for(firing);
      }
    }
  }
  return firings;
}

std::vector<FiringSeries> RuleBook::firing_series() {
  const std::lock_guard lock(mutex_);
  const int64_t oldest = database_.integer("SELECT min(id) FROM firings");
  std::vector<FiringSeries> all;
  for (auto row = database_.prepare("SELECT name, first_firing, last_firing FROM series"); row.step();) {
    all.push_back({row.text(0), row.integer(1), row.integer(2), std::max(row.integer(1), oldest)});
  }
  return all;
}

std::vector<PendingAction> RuleBook::pending(std::span<const Action::Kind> kinds) {
  const std::lock_guard lock(mutex_);
  std::vector<PendingAction> found;
  sqlite::Statement row = database_.prepare(
      fmt::format("SELECT {}, {}, a.definition FROM actions a JOIN firings f ON f.id = a.firing WHERE a.state = 0"
                  " ORDER BY a.firing",
                  kFiringColumns, kActionColumns));
  while (row.step()) {
    if (std::ranges::count(kinds, row.integer<Action::Kind>(kFiringColumnCount)) == 0) continue;
    found.push_back(
        {read_firing(row), read_action(row, kFiringColumnCount), row.text(kFiringColumnCount + kActionColumnCount)});
  }
  return found;
}

void RuleBook::update(const api::Firing& firing, const Action& action) {
  const std::lock_guard lock(mutex_);
  sqlite::Transaction transaction(database_);
  database_
      .prepare(
          "UPDATE actions SET state = ?1, attempts = ?2, trace = ?3, snapshot = ?4, note = ?5,"
          " definition = iif(?1 = 0, definition, '') WHERE firing = ?6 AND kind = ?7")
      .run(action.state, action.attempts, action.trace, action.snapshot, action.note, firing.id, action.kind);
  if (!action.trace.empty()) database_.prepare("REPLACE INTO made_traces VALUES(?, ?)").run(action.trace, firing.rule);
  transaction.commit();
}

std::set<std::string> RuleBook::traces_made_by(const std::string& rule) {
  const std::lock_guard lock(mutex_);
  std::set<std::string> traces;
  sqlite::Statement row = database_.prepare("SELECT trace FROM made_traces WHERE rule = ?");
  for (row.with(rule); row.step();) traces.insert(row.text(0));
  return traces;
}

void RuleBook::forget_traces(const std::set<std::string>& traces) {
  const std::lock_guard lock(mutex_);
  sqlite::Transaction transaction(database_);
  for (const std::string& trace : traces) database_.prepare("DELETE FROM made_traces WHERE trace = ?").run(trace);
  transaction.commit();
}

}  // namespace etwlens::rules
