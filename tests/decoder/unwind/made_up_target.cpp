#include "tests/decoder/unwind/made_up_target.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/byte_writer.h"
#include "decoder/symbols/module_symbols.h"

namespace etwlens::testing {
namespace {

constexpr uint32_t kMadeUpInfoRva = 0x1C00;
constexpr uint32_t kMadeUpInfoRoom = 0x40;

struct OwnedPdb {
  explicit OwnedPdb(const writers::PdbSpec& spec) : bytes(writers::write_pdb(spec)), source(bytes) {}

  ByteBuffer bytes;
  MemorySource source;
};

}  // namespace

MadeUpTarget::MadeUpTarget(dump::Machine machine, uint64_t stack_address)
    : spec{.code = ByteBuffer(0x1000, 0xCC), .is_64_bit = machine == dump::Machine::kX64}, stack_(stack_address) {
  dump_.machine = machine;
  dump_.kind = stack_address >> 63 != 0 ? dump::Kind::kTriage : dump::Kind::kUser;
}

void MadeUpTarget::put_code(uint32_t rva, const ByteBuffer& bytes) {
  std::ranges::copy(bytes, spec.code.begin() + (rva - writers::PeSpec::kCodeRva));
}

uint64_t MadeUpTarget::call_before(uint32_t rva) {
  put_code(rva - 5, {0xE8, 0, 0, 0, 0});
  return kBase + rva;
}

pe::FunctionTableRow MadeUpTarget::add_function(uint32_t rva, const ByteBuffer& unwind_info) {
  const auto info = static_cast<uint32_t>(kMadeUpInfoRva + spec.function_table.size() * kMadeUpInfoRoom);
  put_code(info, unwind_info);
  spec.function_table.push_back({rva, rva + 0x100, info});
  return spec.function_table.back();
}

std::string MadeUpTarget::walk(uint64_t rva) {
  ByteWriter file;
  for (const uint64_t word : words) file.pointer(word, dump_.pointer_size());
  const dump::AddressRange range = {stack_, file.size()};
  std::vector<dump::Extent> extents = {{range.address, range.size, 0}};
  if (has_image_in_dump) {
    const ByteBuffer bytes = writers::write_pe(spec);
    const pe::PeFile parsed(bytes);
    extents.push_back({kBase, 0x200, range.size});
    for (const pe::Section& section : parsed.sections()) {
      const auto offset = static_cast<uint64_t>(section.bytes.data() - bytes.data());
      extents.push_back({kBase + section.rva, section.bytes.size(), range.size + offset});
    }
    file.bytes(bytes);
  }
  const MemorySource source(file.view());
  dump_.memory = std::make_shared<dump::ListedMemory>(source, extents);
  dump_.modules = {{.base = kBase, .size = 0x3000, .path = module_name}};
  registers.ip = kBase + rva;
  registers.general[dump::Registers::kSp] = stack_;
  const Progress progress;
  stack = unwind::Walker(dump_, *this, progress).walk({.registers = registers, .stack = range});

  constexpr std::array kWays = {"context",    "unwind_data",   "leaf", "machine_frame",
                                "frame_data", "frame_pointer", "scan"};
  std::string text;
  for (const unwind::Frame& frame : stack.frames) {
    text += fmt::format("{}{:x} {}", text.empty() ? "" : ", ", frame.address - (frame.module != nullptr ? kBase : 0),
                        kWays.at(static_cast<size_t>(frame.found_by)));
  }
  return text;
}

std::shared_ptr<const ByteBuffer> MadeUpTarget::image(const dump::Module& /*module*/) {
  return has_image ? std::make_shared<const ByteBuffer>(writers::write_pe(spec)) : nullptr;
}

std::shared_ptr<const symbols::ModuleSymbols> MadeUpTarget::pdb(const dump::Module& /*module*/) {
  if (frame_data.empty()) return nullptr;
  const auto owned = std::make_shared<OwnedPdb>(writers::PdbSpec{.is_64_bit = false, .frames = frame_data});
  return std::make_shared<const symbols::ModuleSymbols>(std::shared_ptr<const ByteSource>(owned, &owned->source),
                                                        nullptr);
}

}  // namespace etwlens::testing
