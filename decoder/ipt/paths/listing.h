#pragma once

#include <functional>
#include <string>

#include "decoder/ipt/paths/steps.h"
#include "decoder/ipt/window.h"

// A path as pages and as text.
namespace etwlens::ipt {

struct ListedInstruction {
  uint64_t index = 0;
  uint64_t address = 0;
  Mode mode = Mode::k64Bit;
  std::optional<Entry> entry;
  std::optional<Nanos> time;   // when its block began
  std::optional<uint64_t> to;  // where it led, if it is a branch that was taken
  std::optional<bool> taken;   // of a conditional branch
};

// Visits one stretch of a path, and passes quickly over the rest.
class InstructionLister final : public StepSink {
 public:
  InstructionLister(Window window, std::function<void(const ListedInstruction&)> visit)
      : window_(window), visit_(std::move(visit)) {}

 private:
  void on_step(const Step& step) override;

  Window window_;  // its count falls with each visit
  std::function<void(const ListedInstruction&)> visit_;
};

// "start", "resume", "interrupt" or "gap".
std::string_view entry_name(Entry entry);
std::string disassemble(const CodeSource& code, const ListedInstruction& instruction);

// Writes a path as it is decoded, one address a line.
class AddressWriter final : public PathSink {
 public:
  AddressWriter(Window window, std::function<void(std::string_view)> write)
      : window_(window), write_(std::move(write)) {}

  void on_blocks(std::span<const Block* const> blocks) override;
  // Writes what it still holds; call it after the decode.
  void flush();

 private:
  Window window_;
  std::function<void(std::string_view)> write_;
  uint64_t index_ = 0;
  std::string text_;
};

}  // namespace etwlens::ipt
