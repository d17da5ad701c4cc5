#pragma once

#include <map>
#include <set>
#include <string>

#include "storage/queries/rules/hit_scan.h"

namespace etwlens::storage {

// Tells which rows of a condition fire. It judges a row alike however often, and however late, that row is seen, so
// checks may overlap and may be repeated after a crash.
class RuleCauses {
 public:
  enum class Verdict : uint8_t { kFires, kSameCause, kCoolingDown };

  // What a firing is about. Rows that touch it are the same matter, and make it longer.
  struct Cause {
    Nanos since = 0;
    Nanos until = 0;
    int64_t firing = 0;  // the caller's number for it
  };

  explicit RuleCauses(Nanos cooldown) : cooldown_(cooldown) {}

  Verdict judge(const RuleHit& hit);
  // For each earlier firing, and each row that was judged to fire.
  void remember(Nanos ts, const std::string& name, const Cause& cause);

  // Those that judge() made longer, by firing.
  const std::map<int64_t, Cause>& grown() const { return grown_; }

 private:
  Nanos cooldown_;
  std::set<Nanos> fired_at_;
  std::map<std::string, std::multimap<Nanos, Cause>> causes_;  // by name, then by the firing's ts
  std::map<int64_t, Cause> grown_;
};

}  // namespace etwlens::storage
