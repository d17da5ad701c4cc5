#include "decoder/cpu/function_code.h"

#include <algorithm>

#include "decoder/ipt/code/instruction.h"
#include "decoder/pe/function_table.h"

namespace etwlens::cpu {
namespace {

constexpr uint32_t kUnnamedStretch = 256;
constexpr size_t kArmInstructionSize = 4;

// `room` bytes lie before the next address at which a line must begin.
CodeLine code_line_at(const pe::PeFile& image, uint64_t base, uint32_t rva, size_t room) {
  const Bytes rest = image.at_rva(rva);
  const Bytes code = rest.first(std::min(rest.size(), room));
  if (image.machine() != pe::kMachineX64 && image.machine() != pe::kMachineX86) {
    return {rva, code.first(std::min(code.size(), kArmInstructionSize))};
  }
  const ipt::Mode mode = image.machine() == pe::kMachineX64 ? ipt::Mode::k64Bit : ipt::Mode::k32Bit;
  const ipt::Instruction instruction = ipt::decode_instruction(code, mode);
  if (instruction.branch == ipt::Branch::kMissing || instruction.branch == ipt::Branch::kInvalid) {
    return {rva, code.first(std::min<size_t>(code.size(), 1))};
  }
  return {rva, code.first(instruction.size), ipt::disassemble(code, base + rva, mode)};
}

}  // namespace

symbols::RvaRange code_around(const pe::PeFile* image, uint32_t start, uint32_t rva) {
  const bool has_table = image != nullptr && image->machine() == pe::kMachineX64;
  const Bytes table = has_table ? image->directory(pe::kFunctionTableIndex) : Bytes();
  for (size_t offset = 0; offset + sizeof(pe::FunctionTableRow) <= table.size();
       offset += sizeof(pe::FunctionTableRow)) {
    const auto entry = load<pe::FunctionTableRow>(table.data() + offset);
    if (entry.begin <= rva && rva < entry.end) return {entry.begin, entry.end - entry.begin};
  }
  return {std::min(start, rva), kUnnamedStretch};
}

std::vector<CodeLine> list_code(const pe::PeFile& image, uint64_t base, std::span<const symbols::RvaRange> ranges,
                                std::span<const uint32_t> starts) {
  std::vector<CodeLine> lines;
  uint64_t at = 0;
  for (const symbols::RvaRange& range : ranges) {
    const uint64_t end = std::min<uint64_t>(range.end(), UINT32_MAX);
    for (at = std::max<uint64_t>(at, range.rva); at < end;) {
      const auto rva = static_cast<uint32_t>(at);
      const auto next_start = std::ranges::upper_bound(starts, rva);
      const uint64_t room = (next_start != starts.end() ? *next_start : uint64_t{UINT32_MAX}) - at;
      lines.push_back(code_line_at(image, base, rva, room));
      at += lines.back().bytes.empty() ? std::min(room, end - at) : lines.back().bytes.size();
    }
  }
  return lines;
}

}  // namespace etwlens::cpu
