#include "decoder/writers/dump_records.h"

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/pe/layout.h"

namespace etwlens::writers {
namespace {

// Control, integer and segment registers.
constexpr uint32_t kX86ContextFlags = 0x10007;
constexpr uint32_t kX64ContextFlags = 0x100007;
// A debugger tells the width of the code by its segment.
constexpr uint32_t kX86CodeSegment = 0x1B;
constexpr uint16_t kX64CodeSegment = 0x33;
constexpr size_t kGuidDigits = 32;

}  // namespace

ByteBuffer context_record(dump::Machine machine, const dump::Registers& registers) {
  ByteWriter out;
  if (machine == dump::Machine::kX86) {
    out.fill(dump::x86_context::kSize).patch(dump::x86_context::kFlags, kX86ContextFlags);
    out.patch(dump::x86_context::kCs, kX86CodeSegment);
    out.patch(dump::x86_context::kIp, static_cast<uint32_t>(registers.ip));
    for (size_t index = 0; index < dump::x86_context::kGeneral.size(); ++index) {
      out.patch(dump::x86_context::kGeneral[index], static_cast<uint32_t>(registers.general[index]));
    }
  } else {
    out.fill(dump::x64_context::kSize).patch(dump::x64_context::kFlags, kX64ContextFlags);
    out.patch(dump::x64_context::kCs, kX64CodeSegment);
    out.patch(dump::x64_context::kGeneral, registers.general);
    out.patch(dump::x64_context::kIp, registers.ip);
  }
  return out.take();
}

ByteBuffer codeview_record(const dump::Module& module) {
  const std::string_view key = module.pdb_key;
  if (key.size() <= kGuidDigits) return {};
  const std::optional<Guid> guid = Guid::parse(fmt::format("{}-{}-{}-{}-{}", key.substr(0, 8), key.substr(8, 4),
                                                           key.substr(12, 4), key.substr(16, 4), key.substr(20, 12)));
  const std::optional<uint64_t> age = parse_unsigned(fmt::format("0x{}", key.substr(kGuidDigits)));
  if (!guid || !age) return {};
  ByteWriter out;
  out.u32(pe::kCodeViewMagic).write(*guid).u32(static_cast<uint32_t>(*age)).narrow_string(module.pdb);
  return out.take();
}

ByteBuffer utf16_bytes(std::string_view text) {
  ByteBuffer bytes = ByteWriter().utf16_string(text).take();
  bytes.resize(bytes.size() - sizeof(char16_t));
  return bytes;
}

}  // namespace etwlens::writers
