#include "decoder/ipt/paths/listing.h"

#include <array>
#include <charconv>

namespace etwlens::ipt {
namespace {

constexpr size_t kTextChunkSize = size_t{64} << 10;
constexpr size_t kLongestLine = 19;  // 0x, 16 digits and a line feed

void append_addresses(std::string& text, const Block& block, uint64_t first, Window window) {
  std::array<char, Block::kMaxInstructions * kLongestLine> lines{};
  char* end = lines.data();
  uint64_t address = block.address;
  for (size_t index = 0; index < block.count; address += block.sizes[index++]) {
    if (!window.contains(first + index)) continue;
    *end++ = '0';
    *end++ = 'x';
    end = std::to_chars(end, lines.data() + lines.size(), address, 16).ptr;
    *end++ = '\n';
  }
  text.append(lines.data(), end);
}

}  // namespace

void InstructionLister::on_step(const Step& step) {
  const Block& block = *step.block;
  if (step.instruction + block.count <= window_.first) return;
  uint64_t address = block.address;
  for (size_t within = 0; within < block.count && window_.count > 0; address += block.sizes[within++]) {
    if (step.instruction + within < window_.first) continue;
    ListedInstruction listed{step.instruction + within, address, block.mode, within == 0 ? step.entry : std::nullopt,
                             step.time};
    if (within + 1 == block.count) {
      if (block.branch == Branch::kConditional) listed.taken = step.taken();
      if (step.to != block.end()) listed.to = step.to;
    }
    visit_(listed);
    --window_.count;
  }
}

std::string_view entry_name(Entry entry) {
  constexpr std::array<std::string_view, 4> kNames = {"start", "resume", "interrupt", "gap"};
  return kNames.at(static_cast<size_t>(entry));
}

std::string disassemble(const CodeSource& code, const ListedInstruction& instruction) {
  std::array<uint8_t, kMaxInstructionSize> bytes{};
  const size_t size = code.read(instruction.address, bytes);
  return disassemble(Bytes(bytes).first(size), instruction.address, instruction.mode);
}

void AddressWriter::on_blocks(std::span<const Block* const> blocks) {
  for (const Block* block : blocks) {
    append_addresses(text_, *block, index_, window_);
    index_ += block->count;
    if (text_.size() >= kTextChunkSize) flush();
  }
}

void AddressWriter::flush() {
  if (!text_.empty()) write_(text_);
  text_.clear();
}

}  // namespace etwlens::ipt
