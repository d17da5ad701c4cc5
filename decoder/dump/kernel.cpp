#include "decoder/dump/kernel.h"

#include <algorithm>

#include "decoder/dump/reading.h"
#include "decoder/symbols/module_symbols.h"

namespace etwlens::dump {
namespace {

// A field whose offset the debugger block tells.
struct ToldMember {
  std::string_view type;
  std::string_view name;
  size_t told_at = 0;
  uint8_t size = 0;
};

constexpr auto kToldMembers = std::to_array<ToldMember>({
    {"_KTHREAD", "KernelStack", debugger_block::kThreadStack, 8},
    {"_KTHREAD", "State", debugger_block::kThreadState, 1},
    {"_KPROCESS", "DirectoryTableBase", debugger_block::kProcessDirectory, 8},
    {"_EPROCESS", "InheritedFromUniqueProcessId", debugger_block::kProcessParent, 8},
    {"_KPRCB", "CurrentThread", debugger_block::kPrcbCurrentThread, 8},
    {"_KPRCB", "DpcRoutineActive", debugger_block::kPrcbDpcActive, 1},
    {"_KPRCB", "MHz", debugger_block::kPrcbMhz, 4},
    {"_KPRCB", "Number", debugger_block::kPrcbNumber, 4},
    {"_KPRCB", "Context", debugger_block::kPrcbContext, 8},
});

ByteBuffer read_debugger_block(const Dump& dump) {
  ByteBuffer block = dump.memory->bytes(dump.roots.debugger_block, debugger_block::kSize);
  if (block.size() < debugger_block::kOwnSize + sizeof(uint32_t) ||
      field_at<uint32_t>(block, debugger_block::kTag) != debugger_block::kMagic) {
    return {};
  }
  // An older kernel's is shorter. Zero is "not told" for every field.
  block.resize(std::min<size_t>(block.size(), field_at<uint32_t>(block, debugger_block::kOwnSize)));
  block.resize(debugger_block::kSize);
  return block;
}

}  // namespace

Kernel::Kernel(const Dump& dump, std::shared_ptr<const symbols::ModuleSymbols> symbols)
    : dump_(dump), symbols_(std::move(symbols)) {
  if (!dump.is_kernel() || (symbols_ && !symbols_->has_pdb())) symbols_ = nullptr;
  if (!dump.is_kernel()) return;
  debugger_block_ = read_debugger_block(dump);
  if (dump.machine == Machine::kX64) known_ = known_members(dump.os_build);
}

bool Kernel::is_build_known() const {
  return dump_.machine == Machine::kX64 && is_known_build(dump_.os_build);
}

std::optional<Member> Kernel::member(std::string_view type, std::string_view name) const {
  const auto [place, is_new] = members_.try_emplace(std::string(type).append(1, '.').append(name));
  if (is_new) place->second = find_member(type, name);
  return place->second;
}

std::optional<uint64_t> Kernel::address_of(uint64_t object, std::string_view type, std::string_view name) const {
  const std::optional<Member> found = member(type, name);
  return found && object != 0 ? std::optional(object + found->offset) : std::nullopt;
}

std::optional<uint64_t> Kernel::read(uint64_t object, std::string_view type, std::string_view name) const {
  constexpr unsigned kBits = 64;
  const std::optional<Member> found = member(type, name);
  if (!found || object == 0 || found->size == 0 || found->size > sizeof(uint64_t)) return std::nullopt;
  uint64_t value = 0;
  if (memory().read(object + found->offset, {reinterpret_cast<uint8_t*>(&value), found->size}) != found->size) {
    return std::nullopt;
  }
  if (found->bit_count == 0 || found->bit_count >= kBits) return value;
  return value >> found->bit_position % kBits & ((uint64_t{1} << found->bit_count) - 1);
}

std::optional<uint64_t> Kernel::global(std::string_view name) const {
  if (const Module* const kernel = dump_.kernel_module(); symbols_ && kernel != nullptr) {
    if (const std::optional<uint32_t> rva = symbols_->data_rva(name)) return kernel->base + *rva;
  }
  if (debugger_block_.empty()) return std::nullopt;
  uint64_t address = 0;
  if (name == "KiProcessorBlock") address = field_at<uint64_t>(debugger_block_, debugger_block::kProcessorBlock);
  if (name == "EtwpDebuggerData") address = field_at<uint64_t>(debugger_block_, debugger_block::kEtwData);
  return address != 0 ? std::optional(address) : std::nullopt;
}

std::optional<Member> Kernel::find_member(std::string_view type, std::string_view name) const {
  if (const auto field = symbols_ ? symbols_->field(type, name) : std::nullopt) {
    return Member{field->offset, field->size, field->bit_position, field->bit_count};
  }
  const auto is_it = [&](const auto& row) { return row.type == type && row.name == name; };
  if (const auto told = std::ranges::find_if(kToldMembers, is_it); told != kToldMembers.end()) {
    const uint16_t offset = debugger_block_.empty() ? 0 : field_at<uint16_t>(debugger_block_, told->told_at);
    if (offset != 0) return Member{offset, told->size};
  }
  const auto known = std::ranges::find_if(known_, is_it);
  return known != known_.end() ? std::optional(known->member) : std::nullopt;
}

}  // namespace etwlens::dump
