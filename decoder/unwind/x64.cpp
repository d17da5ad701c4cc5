#include "decoder/unwind/x64.h"

#include <algorithm>

#include "decoder/unwind/epilog.h"
#include "decoder/unwind/scan.h"

namespace etwlens::unwind {
namespace {

constexpr uint64_t kSlotBytes = 8;
// After rip, cs and rflags.
constexpr uint64_t kMachineFrameSp = 3 * kSlotBytes;

void pop_register(const Target& target, State& state, uint8_t reg) {
  state.general.at(reg) = target.word(state.sp);
  state.sp += kSlotBytes;
}

Step return_from(const Target& target, const State& state) {
  const std::optional<State> caller = return_through(target, state, state.sp);
  if (!caller) return Obstacle{End::kNoMemory};
  return Caller{*caller, FoundBy::kUnwindData};
}

Step leave_machine_frame(const Target& target, const State& state, uint64_t frame) {
  const std::optional<uint64_t> ip = target.word(frame);
  const std::optional<uint64_t> sp = target.word(frame + kMachineFrameSp);
  if (!ip || !sp) return Obstacle{End::kNoMemory};
  return Caller{{.ip = *ip, .sp = *sp, .general = state.general, .was_running = true}, FoundBy::kMachineFrame};
}

// `reached` is how far into its piece the function had come.
Step undo_prologs(const Target& target, const State& start, const UnwindData& data, uint64_t reached) {
  using Kind = PrologAction::Kind;
  State state = start;
  for (const Prolog& prolog : data.prologs) {
    const auto is_done = [&](const PrologAction& action) {
      return reached >= prolog.size || reached >= action.done_at;
    };
    const bool awaits_frame = std::ranges::any_of(
        prolog.actions, [&](const PrologAction& action) { return action.kind == Kind::kSetFrame && !is_done(action); });
    uint64_t base = state.sp;
    if (prolog.frame_register != 0 && !awaits_frame) {
      const std::optional<uint64_t> frame = start.general.at(prolog.frame_register);
      if (!frame) return Obstacle{End::kNoCaller};
      base = *frame - prolog.frame_offset;
    }
    for (const PrologAction& action : prolog.actions) {
      if (!is_done(action)) continue;
      switch (action.kind) {
        case Kind::kPush: pop_register(target, state, action.reg); break;
        case Kind::kAllocate: state.sp += action.bytes; break;
        case Kind::kSetFrame: state.sp = base; break;
        case Kind::kSave: state.general.at(action.reg) = target.word(base + action.bytes); break;
        case Kind::kMachineFrame: return leave_machine_frame(target, state, state.sp + action.bytes);
      }
    }
    reached = UINT64_MAX;
  }
  return return_from(target, state);
}

// A piece that was split off a function begins with that function's frame in place.
bool is_function_entry(const Target& target, UnwindTables& tables, uint64_t address) {
  const dump::Module* const module = target.module_at(address);
  if (module == nullptr) return true;
  const auto rva = static_cast<uint32_t>(address - module->base);
  const UnwindLookup lookup = tables.find(*module, rva);
  const UnwindData* const data = std::get_if<UnwindData>(&lookup);
  if (data == nullptr || data->prologs.empty()) return true;
  const Prolog& prolog = data->prologs.front();
  return data->begin == rva && data->prologs.size() == 1 && (prolog.size != 0 || prolog.actions.empty());
}

// Unwind data describes the frame as the prolog left it, which an epilog has begun to take down.
std::optional<Step> finish_epilog(Target& target, UnwindTables& tables, State state, const UnwindData& data) {
  const uint8_t frame_register = data.prologs.back().frame_register;
  const std::optional<Epilog> epilog = parse_epilog(target.code(state.ip, kMaxEpilogBytes), frame_register);
  if (!epilog) return std::nullopt;
  if (epilog->jump && !is_function_entry(target, tables, state.ip + static_cast<uint64_t>(*epilog->jump))) {
    return std::nullopt;
  }
  const std::optional<uint64_t> from = epilog->starts_from_frame_register ? state.general.at(frame_register) : state.sp;
  if (!from) return Obstacle{End::kNoCaller};
  state.sp = *from + static_cast<uint64_t>(epilog->adjustment);
  for (const uint8_t reg : epilog->pops) pop_register(target, state, reg);
  return return_from(target, state);
}

// A function that calls is no leaf, so only code that was running can be one.
Step leave_without_data(Target& target, const State& state) {
  const std::optional<Caller> caller = state.was_running ? leave_leaf(target, state) : std::nullopt;
  return caller ? Step(*caller) : Obstacle{End::kNoCaller};
}

}  // namespace

Step step_x64(Target& target, UnwindTables& tables, const State& state) {
  const dump::Module* const module = target.module_at(state.place());
  if (module == nullptr) return leave_without_data(target, state);
  const UnwindLookup lookup = tables.find(*module, static_cast<uint32_t>(state.place() - module->base));
  if (const Obstacle* const obstacle = std::get_if<Obstacle>(&lookup)) return *obstacle;
  const auto& data = std::get<UnwindData>(lookup);
  if (data.prologs.empty()) return leave_without_data(target, state);
  const uint64_t reached = state.ip - module->base - data.begin;
  if (state.was_running && reached >= data.prologs.front().size) {
    if (const std::optional<Step> step = finish_epilog(target, tables, state, data)) return *step;
  }
  return undo_prologs(target, state, data, reached);
}

}  // namespace etwlens::unwind
