#include "storage/queries/ipt/totals.h"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "decoder/base/parallel.h"
#include "decoder/ipt/paths/path_counts.h"
#include "decoder/symbols/module_symbols.h"
#include "storage/queries/ipt/calls.h"
#include "storage/queries/ipt/named_code.h"

namespace etwlens::storage {
namespace {

using IptTotalMap = std::unordered_map<uint64_t, IptTotal>;  // by a fingerprint of its places

// What one worker has counted.
class IptTally {
 public:
  IptTotalMap& totals() { return totals_; }

  // Each returns whether the path has no gap. Without `within`, all code counts.
  bool add_functions(const IptJob& job, const IptNamedCode::Found* within) {
    ipt::BlockCounter counter;
    const bool is_whole = job.decode(counter);
    start_event();
    for (const auto& [address, count] : std::move(counter).take()) {
      if (within != nullptr && !within->contains(address)) continue;
      const Located block = locate(job.input, address);
      const Located function = function_of(job.input, block);
      IptTotal& total = total_for(function.key(), job, function, nullptr);
      total.instructions += count.instructions;
      if (function.offset == block.offset) total.runs += count.runs;
    }
    return is_whole;
  }

  bool add_branches(const IptJob& job, const IptNamedCode::Found* within) {
    ipt::DecisionCounter counter;
    const bool is_whole = job.decode(counter);
    start_event();
    for (const auto& [edge, runs] : std::move(counter).take()) {
      if (within != nullptr && !within->contains(edge.from)) continue;
      const Located from = locate(job.input, edge.from);
      const Located to = locate(job.input, edge.to);
      total_for(fingerprint(from.key(), to.key()), job, from, &to).runs += runs;
    }
    return is_whole;
  }

 private:
  struct Located {
    const ipt::Module* module = nullptr;  // the input's
    uint64_t build = 0;
    uint64_t offset = 0;

    uint64_t key() const { return fingerprint(build, offset); }
  };

  void start_event() {
    builds_.clear();
    ++event_number_;
  }

  Located locate(const IptInput& input, uint64_t address) {
    const ipt::Module* const module = input.code().module_at(address);
    if (module == nullptr) return {nullptr, 0, address};
    const auto [known, is_new] = builds_.try_emplace(module);
    if (is_new) known->second = ipt_build_of(*module);
    return {module, known->second, address - module->base};
  }

  // Code that no symbol names goes to its module's base.
  Located function_of(const IptInput& input, Located block) {
    const auto [known, is_new] = functions_.try_emplace(block.key());
    if (is_new && block.module != nullptr) {
      const std::shared_ptr<const symbols::ModuleSymbols> names = input.symbols_of(*block.module);
      const auto function = names ? names->function_at(static_cast<uint32_t>(block.offset)) : std::nullopt;
      if (function) known->second = function->rva;
    }
    return {block.module, block.build, known->second};
  }

  IptPlace keep(const Located& located) {
    if (located.module == nullptr) return {nullptr, located.offset};
    std::shared_ptr<const ipt::Module>& module = modules_[located.build];
    if (!module) module = std::make_shared<ipt::Module>(*located.module);
    return {module, module->base + located.offset};
  }

  IptTotal& total_for(uint64_t key, const IptJob& job, const Located& place, const Located* to) {
    const auto [known, is_new] = totals_.try_emplace(key);
    IptTotal& total = known->second;
    if (is_new) {
      check_size();
      total = {.place = keep(place),
               .to = to != nullptr ? std::optional(keep(*to)) : std::nullopt,
               .first_event = job.position};
    }
    if (std::exchange(last_events_[key], event_number_) != event_number_) ++total.events;
    total.first_event = std::min(total.first_event, job.position);
    return total;
  }

  void check_size() const {
    if (totals_.size() <= kMaxIptTotals) return;
    throw Error(ErrorCode::kTooLarge, fmt::format("More than {} different functions or branches ran.", kMaxIptTotals),
                "Narrow them with within=MODULE, or the events with from and to.");
  }

  IptTotalMap totals_;
  std::unordered_map<uint64_t, uint64_t> last_events_;  // by the keys of totals_
  uint64_t event_number_ = 0;
  std::unordered_map<const ipt::Module*, uint64_t> builds_;                   // for the current event
  std::unordered_map<uint64_t, uint32_t> functions_;                          // by the key of a block
  std::unordered_map<uint64_t, std::shared_ptr<const ipt::Module>> modules_;  // by build
};

std::vector<IptTotal> merge_ipt_tallies(std::vector<IptTally>& tallies) {
  IptTotalMap merged;
  for (IptTally& tally : tallies) {
    merged.merge(tally.totals());
    for (const auto& [key, part] : tally.totals()) {
      IptTotal& total = merged.at(key);
      total.runs += part.runs;
      total.instructions += part.instructions;
      total.events += part.events;
      total.first_event = std::min(total.first_event, part.first_event);
    }
  }
  std::vector<IptTotal> rows;
  rows.reserve(merged.size());
  for (auto& [key, total] : merged) rows.push_back(std::move(total));
  return rows;
}

// It does not depend on which worker met the code first, so pages fit together.
auto ipt_place_order(const IptPlace& place) {
  using Order = std::tuple<std::string_view, std::string_view, uint64_t>;
  return place.module ? Order(place.module->name, place.module->key, place.address - place.module->base)
                      : Order({}, {}, place.address);
}

void sort_ipt_totals(std::vector<IptTotal>& rows, bool rarest_first) {
  std::ranges::sort(rows, {}, [rarest_first](const IptTotal& row) {
    const auto rank = rarest_first ? std::pair(row.events, row.runs) : std::pair(~row.instructions, ~row.runs);
    return std::tuple(rank, ipt_place_order(row.place), ipt_place_order(row.to ? *row.to : row.place));
  });
}

}  // namespace

Frame IptPlace::frame(Symbolizer& symbols) const {
  if (!module) return {address, nullptr};
  const Module named = symbol_module(*module);
  return symbols.frame(&named, address);
}

IptTotals ipt_totals(IptSource& source, IptEventScan& scan, const IptTotalsOptions& options) {
  std::optional<IptNamedCode> named;
  if (options.within) named.emplace(*options.within);
  std::vector<IptTally> tallies(worker_count());
  const auto count = [&](const IptJob& job) {
    const IptNamedCode::Found found = named ? named->find(job.input) : IptNamedCode::Found();
    const IptNamedCode::Found* const within = named ? &found : nullptr;
    IptTally& tally = tallies[job.worker];
    const bool is_whole = options.by_branch ? tally.add_branches(job, within) : tally.add_functions(job, within);
    return IptOutcome{.is_whole = is_whole && !found.lacks_symbols};
  };

  IptTotals totals;
  decode_ipt_events(source, scan, count, [&totals](const StoredEvent&, IptOutcome outcome) {
    ++totals.effort.events;
    if (!outcome.is_whole) ++totals.effort.incomplete;
    return true;
  });
  totals.rows = merge_ipt_tallies(tallies);
  if (named && totals.rows.empty()) named->check_known(scan.reader().index().modules);
  sort_ipt_totals(totals.rows, options.rarest_first);
  return totals;
}

}  // namespace etwlens::storage
