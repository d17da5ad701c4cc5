#include "decoder/unwind/walker.h"

#include <algorithm>

#include "decoder/unwind/library_code.h"
#include "decoder/unwind/scan.h"
#include "decoder/unwind/x64.h"
#include "decoder/unwind/x86.h"

namespace etwlens::unwind {
namespace {

bool is_kernel_address(uint64_t address) {
  return address >> 47 == 0x1FFFF;
}

bool can_hold_code(const dump::Dump& dump, uint64_t address) {
  return (address >= kLowestAddress && address >> 47 == 0) || (dump.is_kernel() && is_kernel_address(address));
}

State first_state(const Start& start) {
  const dump::Registers& registers = start.registers;
  State state{.ip = registers.ip, .sp = registers.sp(), .was_running = true};
  if (start.has_all_registers) std::ranges::copy(registers.general, state.general.begin());
  state.general[State::Index::kBp] = registers.general[State::Index::kBp];
  return state;
}

bool has_frame(const Stack& stack, const State& state) {
  return std::ranges::any_of(stack.frames,
                             [&](const Frame& frame) { return frame.sp == state.sp && frame.address == state.ip; });
}

void note_lacking(Stack& stack) {
  const dump::Module* const module = stack.frames.back().module;
  if (std::ranges::count(stack.lacking, module) == 0) stack.lacking.push_back(module);
}

}  // namespace

Stack Walker::walk(const Start& start) {
  Stack stack;
  uint64_t scan_bytes_left = kMaxScannedBytes;
  for (Caller at{first_state(start), FoundBy::kContext};;) {
    progress_.check();
    stack.frames.push_back({at.state.ip, at.state.sp, at.found_by, target_.module_at(at.state.place())});
    ++frames_;
    const std::optional<End> end = end_at(stack);
    Step next = end ? Obstacle{*end} : step(at.state);
    if (const Obstacle* const met = std::get_if<Obstacle>(&next)) {
      if (met->lacks_file) note_lacking(stack);
      stack.end = met->end;
      if (stack.end != End::kNoCaller && stack.end != End::kDamaged) return stack;
      next = scan(at.state, start.stack, scan_bytes_left);
    }
    if (const Obstacle* const met = std::get_if<Obstacle>(&next)) {
      if (stack.end != End::kDamaged) stack.end = met->end;
      return stack;
    }
    at = std::get<Caller>(next);
    if (has_frame(stack, at.state)) {
      stack.end = End::kDamaged;
      return stack;
    }
  }
}

std::optional<End> Walker::end_at(const Stack& stack) const {
  const dump::Dump& dump = target_.dump();
  if (dump.machine != dump::Machine::kX64 && dump.machine != dump::Machine::kX86) return End::kOtherMachine;
  // By its stack, since the kernel too can jump to a bad address.
  if (dump.is_kernel() && stack.frames.back().sp >> 63 == 0) return End::kUserMode;
  if (stack.frames.size() == kMaxStackFrames) return End::kFrameLimit;
  if (frames_ >= kMaxWalkerFrames) return End::kTotalLimit;
  return std::nullopt;
}

Step Walker::step(const State& state) {
  const dump::Dump& dump = target_.dump();
  Step next = dump.machine == dump::Machine::kX86 ? step_x86(target_, state) : step_x64(target_, tables_, state);
  const Caller* const caller = std::get_if<Caller>(&next);
  // An interrupted thread can be anywhere.
  if (caller == nullptr || caller->found_by == FoundBy::kMachineFrame) return next;
  if (caller->state.ip == 0) {
    // Every thread starts in Windows' own code. Elsewhere, the return address was overwritten.
    const dump::Module* const module = target_.module_at(state.place());
    return Obstacle{module != nullptr && is_library_module(module->name()) ? End::kThreadStart : End::kDamaged};
  }
  // The kernel moves to other stacks for DPCs and deep calls, and a frame register leads back.
  const bool may_descend = dump.is_kernel();
  if (!can_hold_code(dump, caller->state.ip) || (caller->state.sp <= state.sp && !may_descend)) {
    return Obstacle{End::kDamaged};
  }
  return next;
}

Step Walker::scan(const State& state, dump::AddressRange stack, uint64_t& bytes_left) {
  if (!target_.word(state.sp) && state.sp != stack.address + stack.size) return Obstacle{End::kNoMemory};
  const bool is_on_stack = state.sp - stack.address <= stack.size;
  const uint64_t size = std::min(bytes_left, is_on_stack ? stack.size - (state.sp - stack.address) : UINT64_MAX);
  const std::optional<uint64_t> slot = find_return_address(target_, {state.sp, size});
  std::optional<State> caller = slot ? return_through(target_, state, *slot) : std::nullopt;
  if (!slot || !caller) {
    return Obstacle{size == bytes_left && target_.word(state.sp + size) ? End::kScanLimit : End::kNoCaller};
  }
  bytes_left -= caller->sp - state.sp;
  // The frames passed over may have changed any register.
  caller->general = {};
  if (target_.dump().machine == dump::Machine::kX86) {
    caller->general[State::Index::kBp] = guess_frame_pointer(target_, state, *slot);
  }
  return Caller{*caller, FoundBy::kScan};
}

}  // namespace etwlens::unwind
