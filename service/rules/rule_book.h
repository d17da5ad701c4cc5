#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/rule_control.h"
#include "storage/queries/rules/causes.h"
#include "storage/sqlite/database.h"
#include "storage/sqlite/stored_format.h"

namespace etwlens::rules {

constexpr std::string_view kBookFileName = "rules.db";
extern const sqlite::StoredFormat kBookFormat;

constexpr int64_t kMaxLoggedFirings = 100'000;

// How far a rule has checked.
struct Cursor {
  std::string trace;  // empty if it has seen none
  storage::EventId event = 0;
  // The other traces that answered to the watched name when the rule came to this one. They are not news if it goes.
  std::vector<std::string> passed;
};

struct SavedRule {
  std::string name;
  std::string definition;  // JSON
  bool is_configured = false;
  std::string disabled_reason;
  uint32_t firings = 0;
  int64_t after_firing = 0;  // earlier ones under its name were another definition's
  Cursor cursor;
};

// A firing, and what it is about.
struct CausedFiring {
  api::Firing firing;
  std::string cause;
  Nanos since = 0;
  Nanos until = 0;
};

struct PendingAction {
  api::Firing firing;  // without its actions
  api::FiringAction action;
  std::string definition;  // of the rule when it fired
};

// The firings of one run of the service. Ids are used again if the file is replaced or restored, but a name never is.
struct FiringSeries {
  std::string name;
  int64_t first = 0;
  int64_t last = 0;
  int64_t first_logged = 0;  // those before it have left the log
};

// The file rules.db: the rules, the log of firings, and the actions that are still to be done. Any thread may call.
class RuleBook {
 public:
  // Throws if the file is damaged, or from a newer etwlens.
  explicit RuleBook(const std::string& data_folder);

  std::vector<SavedRule> rules();
  // All or nothing, and safe on disk. The firings get their ids, and their actions become pending.
  void save(const SavedRule& rule, std::span<CausedFiring> firings = {},
            const std::map<int64_t, storage::RuleCauses::Cause>& grown = {});
  void remove(const std::string& rule);

  int64_t last_firing();
  // The latest ones, without their details and actions.
  std::vector<CausedFiring> causes_of(const SavedRule& rule);
  std::vector<api::Firing> firings_after(int64_t id, size_t limit, const std::string& rule);
  std::vector<api::Firing> firings_before(int64_t id, size_t limit, const std::string& rule);

  std::vector<FiringSeries> firing_series();

  // Oldest first.
  std::vector<PendingAction> pending(std::span<const api::FiringAction::Kind> kinds);
  void update(const api::Firing& firing, const api::FiringAction& action);
  // Also those of firings that have left the log. Some may have been deleted since.
  std::set<std::string> traces_made_by(const std::string& rule);
  void forget_traces(const std::set<std::string>& traces);

 private:
  void save_passed_traces(const SavedRule& rule);
  void add(CausedFiring& caused, const std::string& definition);
  void trim_log(int64_t last_id);
  std::vector<api::Firing> select_firings(std::string_view comparison, std::string_view order, int64_t id, size_t limit,
                                          const std::string& rule);

  const std::string series_;
  std::mutex mutex_;
  sqlite::Database database_;
};

// The name of the trace that a firing's `keep` makes. Those of its other actions begin with it.
std::string trace_name_for(const api::Firing& firing);

}  // namespace etwlens::rules
