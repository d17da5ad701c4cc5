#include "storage/queries/rules/causes.h"

#include <algorithm>

namespace etwlens::storage {

RuleCauses::Verdict RuleCauses::judge(const RuleHit& hit) {
  const auto absorbs = [this, &hit](Cause& cause) {
    if (hit.ts > cause.until || hit.until < cause.since) return false;
    if (hit.ts >= cause.since && hit.until <= cause.until) return true;
    cause.since = std::min(cause.since, hit.ts);
    cause.until = std::max(cause.until, hit.until);
    grown_[cause.firing] = cause;
    return true;
  };
  if (const auto named = causes_.find(hit.cause); named != causes_.end()) {
    const auto later = named->second.upper_bound(hit.ts);
    if (later != named->second.begin() && absorbs(std::prev(later)->second)) return Verdict::kSameCause;
    if (later != named->second.end() && absorbs(later->second)) return Verdict::kSameCause;
  }
  const auto near = fired_at_.upper_bound(hit.ts - cooldown_);
  return near != fired_at_.end() && *near < hit.ts + cooldown_ ? Verdict::kCoolingDown : Verdict::kFires;
}

void RuleCauses::remember(Nanos ts, const std::string& name, const Cause& cause) {
  fired_at_.insert(ts);
  causes_[name].emplace(ts, cause);
}

}  // namespace etwlens::storage
