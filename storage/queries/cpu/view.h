#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/queries/cpu/profile.h"

namespace etwlens::storage {

// What is counted as one.
enum class CpuGroup : uint8_t { kProcess, kThread, kWaitReason, kModule, kFunction, kLine, kInstruction };

// A label of a CpuView, for people.
struct CpuLabel {
  CpuGroup group = CpuGroup::kFunction;
  std::string name;
  CpuOwner owner;  // of a process or a thread
  const Module* module = nullptr;
  std::optional<Frame> frame;  // of a function's entry, of one instruction of a line, or of the instruction
  bool is_return = false;      // the instruction follows a call, which is what was counted
};

struct UnnamedModule {
  const Module* module = nullptr;
  SymbolFileStatus pdb;
};

// What a whole profile was made of.
struct CpuSummary {
  CpuCounts counts;
  cpu::Weight total;
  std::vector<UnnamedModule> unnamed_modules;  // the few with the most weight of their own
};

// A profile whose frames are grouped. Names cost only when they are asked for.
class CpuView {
 public:
  // With `root`, a process or a thread, each stack keeps that as its outermost label and a wait reason as its
  // innermost.
  CpuView(TraceReader& reader, const CpuQuery& query, CpuGroup group, std::optional<CpuGroup> root = std::nullopt);

  // It uses its reader for names. To outlive that, it needs another of the same trace.
  void use_reader(TraceReader& reader) { reader_ = &reader; }

  cpu::Profile& profile() { return profile_.stacks; }
  const CpuSummary& summary() const { return summary_; }
  const CpuPlace& place(cpu::Label label) const { return profile_.places[label]; }
  CpuLabel describe(cpu::Label label) const;

  // The heaviest label of that name, in any case, with or without its module. Throws kNotFound.
  cpu::Label find(std::string_view name) const;

 private:
  CpuGroup group_of(const CpuPlace& place) const;

  TraceReader* reader_;
  std::shared_ptr<const TraceIndex> index_;  // what the profile points into
  CpuGroup group_;
  std::optional<CpuGroup> root_;
  CpuSummary summary_;
  CpuProfile profile_;
};

enum class CpuOrder : uint8_t { kSelf, kTotal, kSelfChange, kTotalChange };

// How much more than the baseline, once that is scaled to the same length of time.
inline double change_of(const cpu::Weight& weight, double baseline_scale) {
  return static_cast<double>(weight.amount) - static_cast<double>(weight.baseline) * baseline_scale;
}

// The highest first.
std::vector<cpu::Tally> rank_cpu_labels(const cpu::Profile& profile, CpuOrder order, double baseline_scale);

}  // namespace etwlens::storage
