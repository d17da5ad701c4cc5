#include "decoder/unwind/scan.h"

#include <algorithm>

#include "decoder/symbols/module_symbols.h"

namespace etwlens::unwind {
namespace {

constexpr size_t kLongestCall = 7;  // without prefixes
constexpr size_t kScanChunkBytes = 512;

// Of an instruction of one opcode byte, and this ModRM and SIB.
size_t length_with_operand(uint8_t modrm, uint8_t sib) {
  const int mode = modrm >> 6;
  if (mode == 3) return 2;
  const bool has_sib = (modrm & 7) == 4;
  const size_t head = has_sib ? 3 : 2;
  if (mode == 1) return head + 1;
  return mode == 2 || ((has_sib ? sib : modrm) & 7) == 5 ? head + 4 : head;
}

// `code` is the kLongestCall bytes before `address`.
bool ends_in_call(const Target& target, Bytes code, uint64_t address) {
  constexpr uint8_t kDirect = 0xE8;
  constexpr uint8_t kIndirect = 0xFF;  // with 2 in the middle of its ModRM
  const Bytes direct = code.last(1 + sizeof(int32_t));
  const uint64_t callee = address + static_cast<uint64_t>(int64_t{load<int32_t>(&direct[1])});
  if (direct[0] == kDirect && target.module_at(callee) != nullptr) return true;
  for (size_t length = 2; length <= code.size(); ++length) {
    const Bytes call = code.last(length);
    if (call[0] != kIndirect || (call[1] >> 3 & 7) != 2) continue;
    if (length_with_operand(call[1], length > 2 ? call[2] : uint8_t{0}) == length) return true;
  }
  return false;
}

}  // namespace

bool may_be_return_address(Target& target, uint64_t address) {
  const dump::Module* const module = target.module_at(address);
  // The first page holds the headers.
  if (module == nullptr || address - module->base <= dump::kPageSize) return false;
  const auto rva = static_cast<uint32_t>(address - module->base);
  const ByteBuffer code = target.bytes(*module, rva - kLongestCall, kLongestCall);
  if (code.size() == kLongestCall) return ends_in_call(target, code, address);
  if (const pe::PeFile* const image = target.image(*module)) return image->is_executable(rva - 1);
  const symbols::ModuleSymbols* const pdb = target.pdb(*module);
  if (pdb == nullptr) return true;
  // A pointer to a function is not a return address.
  const std::optional<symbols::Function> function = pdb->function_at(rva);
  return function ? function->rva != rva : pdb->function_at(rva - 1).has_value();
}

std::optional<uint64_t> find_return_address(Target& target, dump::AddressRange range) {
  const size_t width = target.dump().pointer_size();
  for (uint64_t done = 0; done < range.size; done += kScanChunkBytes) {
    const ByteBuffer chunk =
        target.dump().memory->bytes(range.address + done, std::min<uint64_t>(kScanChunkBytes, range.size - done));
    for (size_t at = 0; at + width <= chunk.size(); at += width) {
      const uint64_t word = width == sizeof(uint32_t) ? load<uint32_t>(&chunk[at]) : load<uint64_t>(&chunk[at]);
      if (may_be_return_address(target, word)) return range.address + done + at;
    }
    if (chunk.size() < kScanChunkBytes) break;
  }
  return std::nullopt;
}

std::optional<State> return_through(const Target& target, const State& state, uint64_t slot) {
  const std::optional<uint64_t> address = target.word(slot);
  if (!address) return std::nullopt;
  return State{.ip = *address, .sp = slot + target.dump().pointer_size(), .general = state.general};
}

std::optional<Caller> leave_leaf(Target& target, const State& state) {
  const std::optional<State> caller = return_through(target, state, state.sp);
  if (!caller || !may_be_return_address(target, caller->ip)) return std::nullopt;
  return Caller{*caller, FoundBy::kLeaf};
}

}  // namespace etwlens::unwind
