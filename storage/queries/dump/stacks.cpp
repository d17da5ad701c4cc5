#include "storage/queries/dump/stacks.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/unwind/walker.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

bool is_scanned_frame(const DumpFrame& frame) {
  return frame.walked.found_by == unwind::FoundBy::kScan;
}

std::string stack_end_text(unwind::End end, const Frame& last) {
  using unwind::End;
  const std::string place = frame_place(last);
  switch (end) {
    case End::kThreadStart: return "It reaches the thread's start.";
    case End::kUserMode: return "It goes on in user mode, which is not walked in a kernel dump.";
    case End::kNoMemory: return fmt::format("The dump lacks the stack's memory beyond {}.", place);
    case End::kNoCaller: return fmt::format("No caller of {} was found, even by scanning.", place);
    case End::kVersion3: return fmt::format("The unwind data of {} is of version 3, which is not read.", place);
    case End::kOtherMachine: return "Only x86 and x64 stacks are walked.";
    case End::kDamaged: return fmt::format("The stack or the unwind data is damaged at {}.", place);
    case End::kFrameLimit: return fmt::format("It is cut off at {} frames.", unwind::kMaxStackFrames);
    case End::kScanLimit: return fmt::format("Scanning stopped after {} KiB.", unwind::kMaxScannedBytes >> 10);
    case End::kTotalLimit: break;
  }
  return fmt::format("A reply holds at most {} frames. Ask for fewer threads at once.", unwind::kMaxWalkerFrames);
}

std::string stack_advice(const DumpStack& stack) {
  std::string advice;
  const auto scanned = std::ranges::find_if(stack.frames, is_scanned_frame);
  if (scanned != stack.frames.end()) {
    advice = fmt::format(" All beyond {} rests on scanning, and may be wrong.", frame_place(scanned[-1].named));
  }
  if (stack.needs.empty()) return advice;
  const SymbolFile& file = stack.needs.front();
  return fmt::format("{} To take it further, upload {}{} or put it on the symbol path.", advice, file.name,
                     file.key.empty() ? "" : fmt::format(" (key {})", file.key));
}

}  // namespace

class DumpStacks::Walk final : public unwind::FileSource {
 public:
  Walk(TraceReader& reader, const dump::Dump& dump)
      : symbols_(reader.symbols()), machine_(dump.machine), walker_(dump, *this, reader.progress()) {}

  std::shared_ptr<const ByteBuffer> image(const dump::Module& module) override {
    return symbols_.image(module_of_dump(module));
  }

  std::shared_ptr<const symbols::ModuleSymbols> pdb(const dump::Module& module) override {
    auto names = symbols_.module_symbols(module_of_dump(module));
    if (names && !names->has_pdb()) names.reset();
    return names;
  }

  DumpStack from(const unwind::Start& start) {
    const unwind::Stack walked = walker_.walk(start);
    DumpStack stack{.end = walked.end};
    stack.frames.reserve(walked.frames.size());
    for (const unwind::Frame& frame : walked.frames) stack.frames.push_back({frame, name(frame)});
    stack.needs.reserve(walked.lacking.size());
    for (const dump::Module* const module : walked.lacking) stack.needs.push_back(needed_file(*module));
    stack.end_text = stack_end_text(stack.end, stack.frames.back().named) + stack_advice(stack);
    return stack;
  }

 private:
  Frame name(const unwind::Frame& frame) {
    if (frame.module == nullptr) return {frame.address, nullptr};
    const Module module = module_of_dump(*frame.module);
    return symbols_.frame(&module, frame.address,
                          frame.was_running() ? AddressKind::kInstruction : AddressKind::kReturn);
  }

  // Where the dump does not name a PDB, the image must.
  SymbolFile needed_file(const dump::Module& module) {
    if (machine_ == dump::Machine::kX86) {
      SymbolFile file = symbols_.pdb_status(module_of_dump(module)).file;
      if (!file.name.empty()) return file;
    }
    return {SymbolFile::Kind::kImage, module.name(), module.key()};
  }

  Symbolizer& symbols_;
  dump::Machine machine_;
  unwind::Walker walker_;
};

std::string frame_place(const Frame& frame) {
  return frame.module.empty() ? hex_address(frame.address) : frame.symbol();
}

bool DumpStack::is_complete() const {
  return end == unwind::End::kThreadStart && std::ranges::none_of(frames, is_scanned_frame);
}

DumpStacks::DumpStacks(TraceReader& reader, const dump::Dump& dump)
    : dump_(dump), walk_(std::make_unique<Walk>(reader, dump)) {}

DumpStacks::~DumpStacks() = default;

std::optional<DumpStack> DumpStacks::of_thread(const dump::Thread& thread) {
  if (thread.faulted) {
    if (std::optional<DumpStack> stack = of_crash()) return stack;
  }
  if (!thread.registers) return std::nullopt;
  return walk_->from({*thread.registers, !dump_.is_kernel() || thread.cpu.has_value(), thread.stack});
}

std::optional<DumpStack> DumpStacks::of_crash() {
  std::optional<dump::Registers> registers = dump_.exception ? dump_.exception->registers : std::nullopt;
  if (!registers && dump_.bug_check) registers = dump_.bug_check->registers;
  if (!registers) return std::nullopt;
  const auto thread = std::ranges::find_if(dump_.threads, &dump::Thread::faulted);
  return walk_->from(
      {.registers = *registers, .stack = thread != dump_.threads.end() ? thread->stack : dump::AddressRange()});
}

}  // namespace etwlens::storage
