#include "decoder/unwind/x86.h"

#include <array>
#include <string_view>
#include <utility>

#include "decoder/symbols/module_symbols.h"
#include "decoder/unwind/frame_program.h"
#include "decoder/unwind/scan.h"

namespace etwlens::unwind {
namespace {

constexpr uint64_t kWordBytes = 4;
// Frame data does not count the arguments that a function has pushed for its next call.
constexpr uint64_t kMaxPushedBytes = 256;
// The default size of a whole stack.
constexpr uint64_t kMaxFrameBytes = 1 << 20;
constexpr size_t kMaxHandlerRecords = 32;

constexpr std::array<std::pair<std::string_view, State::Index>, 4> kKeptRegisters = {{{"$ebx", State::Index::kBx},
                                                                                      {"$ebp", State::Index::kBp},
                                                                                      {"$esi", State::Index::kSi},
                                                                                      {"$edi", State::Index::kDi}}};

bool lies_just_above(std::optional<uint64_t> address, uint64_t floor) {
  return address && *address >= floor && *address - floor < kMaxFrameBytes && *address % kWordBytes == 0;
}

// The records of exception handlers form a chain like that of ebp, but theirs ends in -1.
bool is_handler_record(const Target& target, uint64_t address) {
  for (size_t record = 0; record < kMaxHandlerRecords; ++record) {
    const std::optional<uint64_t> next = target.word(address);
    if (!next || !lies_just_above(next, address + kWordBytes)) return next == UINT32_MAX;
    address = *next;
  }
  return false;
}

// At these instructions ebp is the caller's. A thread that waits in the kernel stands at such a return.
std::optional<Caller> leave_at_edge(Target& target, State state) {
  constexpr std::string_view kHotPatchPoint = "\x8B\xFF";  // mov edi, edi
  constexpr std::string_view kPushFrame = "\x55";          // push ebp
  const auto sets_frame = [](std::string_view code) {      // mov ebp, esp
    return code.starts_with("\x8B\xEC") || code.starts_with("\x89\xE5");
  };
  const ByteBuffer bytes = target.code(state.ip, kHotPatchPoint.size() + kPushFrame.size() + 2);
  std::string_view code = as_text(bytes);
  if (code.starts_with(kHotPatchPoint)) code.remove_prefix(kHotPatchPoint.size());
  const bool returns = code.starts_with('\xC2') || code.starts_with('\xC3');
  if (sets_frame(code)) {
    state.sp += kWordBytes;
  } else if (!returns && !(code.starts_with(kPushFrame) && sets_frame(code.substr(1)))) {
    return std::nullopt;
  }
  return leave_leaf(target, state);
}

// The place of the return address, which programs call .raSearch.
std::optional<uint64_t> search_frame(Target& target, const State& state, const symbols::FrameData& data, uint32_t rva) {
  // A function that aligns its stack has pointed ebp at the frame first.
  const std::optional<uint64_t> bp = state.general[State::Index::kBp];
  if (bp && data.program.find('@') != std::string::npos) {
    return find_return_address(target, {*bp + kWordBytes, kMaxPushedBytes});
  }
  const uint64_t frame = uint64_t{data.locals_size} + data.saved_registers_size;
  const bool is_in_prolog = state.was_running && rva - data.code.rva < data.prolog_size;
  return find_return_address(target,
                             {state.sp + state.callee_parameter_bytes + (is_in_prolog ? 0 : frame), kMaxPushedBytes});
}

std::optional<State> follow_program(const Target& target, const State& state, const symbols::FrameData& data,
                                    std::optional<uint64_t> slot) {
  FrameVariables variables = {{"$esp", static_cast<uint32_t>(state.sp)},
                              {".cbLocals", data.locals_size},
                              {".cbParams", data.parameters_size},
                              {".cbSavedRegs", data.saved_registers_size},
                              {".cbCalleeParams", state.callee_parameter_bytes}};
  if (slot) variables[".raSearch"] = variables[".raSearchStart"] = static_cast<uint32_t>(*slot);
  for (const auto& [name, index] : kKeptRegisters) {
    if (const std::optional<uint64_t> value = state.general[index]) {
      variables.emplace(name, static_cast<uint32_t>(*value));
    }
  }
  const auto after = run_frame_program(data.program, std::move(variables), *target.dump().memory);
  if (!after || !after->contains("$eip") || !after->contains("$esp")) return std::nullopt;
  State caller{.ip = after->at("$eip"), .sp = after->at("$esp")};
  for (const auto& [name, index] : kKeptRegisters) {
    if (const auto value = after->find(name); value != after->end()) caller.general[index] = value->second;
  }
  return caller;
}

std::optional<Caller> follow_frame_data(Target& target, const State& state, const symbols::FrameData& data,
                                        uint32_t rva) {
  const std::optional<uint64_t> slot = search_frame(target, state, data, rva);
  std::optional<State> caller;
  if (!data.program.empty()) {
    caller = follow_program(target, state, data, slot);
  } else if (slot) {
    caller = return_through(target, state, *slot);
    // An FPO record does not say where ebp was saved.
    if (caller && data.uses_frame_pointer)
      caller->general[State::Index::kBp] = guess_frame_pointer(target, state, *slot);
  }
  if (!caller || caller->sp <= state.sp || !may_be_return_address(target, caller->ip)) return std::nullopt;
  caller->callee_parameter_bytes = data.parameters_size;
  return Caller{*caller, FoundBy::kFrameData};
}

// Whether the two words at ebp are a saved ebp and a return address. Either may vouch for the other.
bool is_link(Target& target, const State& caller, std::optional<uint64_t> outer) {
  const bool goes_on = lies_just_above(outer, caller.sp);
  // Generated code lies in no module, but keeps the chain.
  if (target.module_at(caller.ip) == nullptr) {
    return goes_on && caller.ip >= kLowestAddress && !lies_just_above(caller.ip, caller.sp);
  }
  const bool has_code = !target.code(caller.place(), 1).empty();
  return (goes_on || has_code) && may_be_return_address(target, caller.ip);
}

std::optional<Caller> follow_frame_pointer(Target& target, const State& state) {
  const std::optional<uint64_t> bp = state.general[State::Index::kBp];
  if (!bp || !lies_just_above(bp, state.sp)) return std::nullopt;
  const std::optional<uint64_t> outer = target.word(*bp);
  std::optional<State> caller = return_through(target, state, *bp + kWordBytes);
  if (!caller) return std::nullopt;
  // Two zeros end the chain, but are common elsewhere: a register that was never read from the chain proves nothing.
  const bool is_outermost = caller->ip == 0 && outer == 0U && !state.was_running;
  if (!is_outermost && !is_link(target, *caller, outer)) return std::nullopt;
  caller->general = {};
  caller->general[State::Index::kBp] = outer;
  return Caller{*caller, FoundBy::kFramePointer};
}

}  // namespace

Step step_x86(Target& target, const State& state) {
  const dump::Module* const module = target.module_at(state.place());
  const symbols::ModuleSymbols* const pdb = module != nullptr ? target.pdb(*module) : nullptr;
  std::optional<Caller> caller;
  // Outside the modules, a call through a bad pointer is the likeliest cause.
  if (state.was_running) caller = module != nullptr ? leave_at_edge(target, state) : leave_leaf(target, state);
  if (!caller && pdb != nullptr) {
    const auto rva = static_cast<uint32_t>(state.place() - module->base);
    if (const auto data = pdb->frame_data(rva)) caller = follow_frame_data(target, state, *data, rva);
  }
  if (!caller) caller = follow_frame_pointer(target, state);
  return caller ? Step(*caller) : Obstacle{.lacks_file = module != nullptr && pdb == nullptr};
}

std::optional<uint64_t> guess_frame_pointer(const Target& target, const State& state, uint64_t slot) {
  const std::optional<uint64_t> pushed_first = target.word(slot - kWordBytes);
  if (slot > state.sp && lies_just_above(pushed_first, slot) && !is_handler_record(target, slot - kWordBytes)) {
    return pushed_first;
  }
  const std::optional<uint64_t> untouched = state.general[State::Index::kBp];
  return lies_just_above(untouched, slot) ? untouched : std::nullopt;
}

}  // namespace etwlens::unwind
