#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "api/rule_control.h"
#include "service/rules/actions.h"
#include "service/rules/checker.h"
#include "service/rules/settings.h"

namespace etwlens::rules {

// The service's rules. If their file cannot be read, none runs and each call says why; nothing else is affected.
class Rules final : public api::RuleControl {
 public:
  // `configured` takes the place of the rules that came from the configuration before.
  Rules(storage::Store& store, Means means, const std::vector<api::RuleRequest>& configured);

  api::RuleInfo define(const api::RuleRequest& request, IfPresent if_present, Progress& progress) override;
  api::RuleInfo set_enabled(const std::string& name, bool enabled) override;
  void remove(const std::string& name) override;
  api::RuleInfo rule(const std::string& name) const override;
  std::vector<api::RuleInfo> rules() const override;
  std::vector<std::string> webhook_names() const override;

  api::Firing firing(int64_t id) const override;
  std::vector<api::Firing> firings_after(int64_t id, size_t limit, const std::string& rule) const override;
  std::vector<api::Firing> firings_before(int64_t id, size_t limit, const std::string& rule) const override;
  std::vector<FiringSeries> firing_series() const;

 private:
  void load(const std::vector<api::RuleRequest>& configured);
  void check_names(const api::RuleRequest& request) const;
  void check_sql(const api::RuleRequest& request, Progress& progress) const;
  Watch new_watch(const api::RuleRequest& request) const;
  Watch find(const std::string& name) const;
  api::RuleInfo info_of(const Watch& watch) const;
  void require_running() const;

  storage::Store& store_;
  const Means means_;
  std::optional<Error> obstacle_;
  std::mutex changing_;  // one change at a time
  // Each uses those before it.
  std::unique_ptr<RuleBook> book_;
  std::unique_ptr<Actions> actions_;
  std::unique_ptr<Checker> checker_;
};

}  // namespace etwlens::rules
