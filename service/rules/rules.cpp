#include "service/rules/rules.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/spelling.h"
#include "service/rules/watched_trace.h"
#include "storage/sqlite/failures.h"

namespace etwlens::rules {
namespace {

constexpr const char* kDisabledOnRequest = "It was disabled on request.";

void refuse_if_configured(const Watch& watch) {
  if (!watch.saved.is_configured) return;
  throw Error(ErrorCode::kConflict, fmt::format("The rule {} comes from the configuration.", watch.saved.name),
              "Change it in config.json and restart the service, or disable it here.");
}

// One that no longer parses is still listed, so that it can be replaced or deleted.
Watch restored_watch(SavedRule saved) {
  Watch watch{.request = {.name = saved.name, .json = "{}"}, .saved = std::move(saved)};
  try {
    watch.request = api::parse_rule_request(watch.saved.definition);
  } catch (const Error& error) {
    watch.saved.disabled_reason = fmt::format("Its definition cannot be read. {}", error.detail());
  }
  return watch;
}

}  // namespace

Rules::Rules(storage::Store& store, Means means, const std::vector<api::RuleRequest>& configured)
    : store_(store), means_(std::move(means)) {
  try {
    load(configured);
  } catch (const std::exception& failure) {
    obstacle_.emplace(ErrorCode::kConflict,
                      fmt::format("No rules are running, as rules.db is unusable. {}", failure.what()),
                      "Mend the cause, or move the file out of the data folder. Then restart the service.");
    log::error(obstacle_->detail());
  }
}

void Rules::load(const std::vector<api::RuleRequest>& configured) {
  book_ = std::make_unique<RuleBook>(store_.folder());
  std::vector<Watch> watches;
  for (SavedRule& saved : book_->rules()) {
    const auto same_name = std::ranges::find(configured, saved.name, &api::RuleRequest::name);
    const bool stays = same_name == configured.end() ? !saved.is_configured
                                                     : saved.is_configured && saved.definition == same_name->json;
    if (stays) {
      watches.push_back(restored_watch(std::move(saved)));
    } else {
      book_->remove(saved.name);
    }
  }
  for (const api::RuleRequest& request : configured) {
    if (std::ranges::any_of(watches, [&](const Watch& watch) { return watch.saved.name == request.name; })) continue;
    SavedRule& saved = watches.emplace_back(new_watch(request)).saved;
    saved.is_configured = true;
    try {
      check_names(request);
    } catch (const Error& error) {
      saved.disabled_reason = fmt::format("{} {}", error.detail(), error.remedy());
    }
    book_->save(saved);
  }
  actions_ = std::make_unique<Actions>(store_, *book_, means_);
  checker_ = std::make_unique<Checker>(store_, *book_, std::move(watches), [this] { actions_->wake(); });
}

api::RuleInfo Rules::define(const api::RuleRequest& request, IfPresent if_present, Progress& progress) {
  require_running();
  check_names(request);
  check_sql(request, progress);
  const std::lock_guard lock(changing_);
  const std::vector<Watch> watches = checker_->watches();
  const auto present = std::ranges::find(watches, request.name, [](const Watch& watch) { return watch.saved.name; });
  if (present != watches.end()) {
    if (if_present == IfPresent::kRefuse) {
      throw Error(ErrorCode::kConflict, fmt::format("There is a rule {} already.", request.name),
                  fmt::format("Choose another name, or replace it with PUT /api/v1/rules/{}.", request.name));
    }
    refuse_if_configured(*present);
    if (present->saved.definition == request.json) return info_of(*present);
  } else if (watches.size() >= kMaxRules) {
    throw Error(ErrorCode::kConflict, fmt::format("There are {} rules, and no more can be added.", kMaxRules),
                "Delete one with DELETE /api/v1/rules/NAME.");
  }
  const Watch watch = new_watch(request);
  checker_->put(watch);
  return info_of(watch);
}

api::RuleInfo Rules::set_enabled(const std::string& name, bool enabled) {
  const std::lock_guard lock(changing_);
  if (const Watch watch = find(name); watch.saved.disabled_reason.empty() == enabled) return info_of(watch);
  return info_of(checker_->change(name, [this, enabled](Watch& watch) {
    watch.saved.disabled_reason = enabled ? "" : kDisabledOnRequest;
    if (!enabled) return;
    watch.request = api::parse_rule_request(watch.saved.definition);
    check_names(watch.request);
    watch.saved.firings = 0;
    if (!watch.request.history) watch.saved.cursor = end_of_watched_trace(store_, watch.request.trace);
  }));
}

void Rules::remove(const std::string& name) {
  const std::lock_guard lock(changing_);
  refuse_if_configured(find(name));
  checker_->remove(name);
}

api::RuleInfo Rules::rule(const std::string& name) const {
  return info_of(find(name));
}

std::vector<api::RuleInfo> Rules::rules() const {
  require_running();
  std::vector<api::RuleInfo> infos;
  for (const Watch& watch : checker_->watches()) infos.push_back(info_of(watch));
  return infos;
}

std::vector<std::string> Rules::webhook_names() const {
  return names_of(means_.webhooks);
}

api::Firing Rules::firing(int64_t id) const {
  std::vector<api::Firing> found = firings_after(id - 1, 1, "");
  if (!found.empty() && found.front().id == id) return std::move(found.front());
  throw Error(ErrorCode::kNotFound, fmt::format("There is no firing {}.", id),
              fmt::format("GET /api/v1/firings lists the last {}.", kMaxLoggedFirings));
}

std::vector<api::Firing> Rules::firings_after(int64_t id, size_t limit, const std::string& rule) const {
  require_running();
  return book_->firings_after(id, limit, rule);
}

std::vector<api::Firing> Rules::firings_before(int64_t id, size_t limit, const std::string& rule) const {
  require_running();
  return book_->firings_before(id, limit, rule);
}

std::vector<FiringSeries> Rules::firing_series() const {
  require_running();
  return book_->firing_series();
}

void Rules::check_names(const api::RuleRequest& request) const {
  if (request.actions.webhook) find_webhook(means_.webhooks, *request.actions.webhook);
  if (request.actions.record) means_.check_capture(request.actions.record->capture);
}

// Every trace has the same tables. If there is none yet, or it is damaged, the first check tells.
void Rules::check_sql(const api::RuleRequest& request, Progress& progress) const {
  std::optional<storage::TraceInfo> trace = find_watched_trace(store_, request.trace);
  for (storage::TraceInfo& other : store_.traces()) {
    if (!trace && other.state != storage::TraceState::kUnreadable) trace = std::move(other);
  }
  if (!trace) return;
  try {
    storage::TraceReader reader = store_.read(trace->id, progress);
    storage::check_condition(reader, request.condition);
  } catch (const sqlite::DamagedFile&) {
    return;
  }
}

Watch Rules::new_watch(const api::RuleRequest& request) const {
  return {.request = request,
          .saved = {.name = request.name,
                    .definition = request.json,
                    .disabled_reason = request.enabled ? "" : kDisabledOnRequest,
                    .after_firing = book_->last_firing(),
                    .cursor = request.history ? Cursor() : end_of_watched_trace(store_, request.trace)}};
}

Watch Rules::find(const std::string& name) const {
  require_running();
  for (Watch& watch : checker_->watches()) {
    if (watch.saved.name == name) return std::move(watch);
  }
  throw Error(ErrorCode::kNotFound, fmt::format("There is no rule {}.", api::in_quotes(name)),
              "GET /api/v1/rules lists them.");
}

api::RuleInfo Rules::info_of(const Watch& watch) const {
  return {.request = watch.request,
          .is_configured = watch.saved.is_configured,
          .disabled_reason = watch.saved.disabled_reason,
          .firings = watch.saved.firings,
          .bytes = actions_->bytes_of(watch.saved.name),
          .unchecked_events = watch.unchecked_events,
          .last_check = watch.last_check};
}

void Rules::require_running() const {
  if (obstacle_) throw Error(*obstacle_);
}

}  // namespace etwlens::rules
