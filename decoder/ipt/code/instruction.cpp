#include "decoder/ipt/code/instruction.h"

#include <array>

#include <Zydis/Zydis.h>

namespace etwlens::ipt {
namespace {

constexpr uint8_t kMoveToControlRegister = 0x22;
constexpr size_t kMaxTextSize = 256;

// 64-bit branches that are newer than Zydis 4.0.
struct NewBranch {
  std::string_view opcode;
  Instruction instruction;
  std::string_view name;
};
constexpr std::array<NewBranch, 3> kNewBranches = {{
    {"\xF2\x0F\x01\xCA", {Branch::kFarReturn, 4}, "erets"},
    {"\xF3\x0F\x01\xCA", {Branch::kFarReturn, 4}, "eretu"},
    {{"\xD5\x00\xA1", 3}, {Branch::kIndirectJump, 11}, "jmpabs"},
}};

const NewBranch* find_new_branch(Bytes code, Mode mode) {
  if (mode != Mode::k64Bit) return nullptr;
  for (const NewBranch& branch : kNewBranches) {
    if (code.size() >= branch.instruction.size && as_text(code).starts_with(branch.opcode)) return &branch;
  }
  return nullptr;
}

ZydisDecoder make_decoder(Mode mode) {
  ZydisDecoder decoder;
  switch (mode) {
    case Mode::k64Bit: ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64); break;
    case Mode::k32Bit: ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32); break;
    case Mode::k16Bit: ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_16, ZYDIS_STACK_WIDTH_16); break;
  }
  return decoder;
}

bool writes_cr3(const ZydisDecodedInstruction& decoded) {
  return decoded.opcode_map == ZYDIS_OPCODE_MAP_0F && decoded.opcode == kMoveToControlRegister &&
         decoded.raw.modrm.reg == 3;
}

Branch classify(const ZydisDecodedInstruction& decoded) {
  const bool leaves_segment = decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
  // Not the "relative" attribute, which `call [rip+d]` has too.
  const auto& immediate = decoded.raw.imm[0];
  const bool is_relative = immediate.is_relative != 0;
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
      if (leaves_segment) return Branch::kFarJump;
      return is_relative ? Branch::kJump : Branch::kIndirectJump;
    case ZYDIS_MNEMONIC_CALL:
      if (leaves_segment) return Branch::kFarCall;
      if (!is_relative) return Branch::kIndirectCall;
      // A call to the next instruction only fetches its address, and the processor expects no return.
      return immediate.value.s == 0 ? Branch::kJump : Branch::kCall;
    case ZYDIS_MNEMONIC_RET: return leaves_segment ? Branch::kFarReturn : Branch::kReturn;
    case ZYDIS_MNEMONIC_MOV: return writes_cr3(decoded) ? Branch::kCr3Write : Branch::kNone;
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_VMCALL: return Branch::kFarCall;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_RSM:
    case ZYDIS_MNEMONIC_SYSEXIT:
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_UIRET: return Branch::kFarReturn;
    case ZYDIS_MNEMONIC_VMLAUNCH:
    case ZYDIS_MNEMONIC_VMRESUME: return Branch::kFarJump;
    // Zydis files these under conditional branches, but they take no TNT bit.
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_XEND: return Branch::kNone;
    default: return decoded.meta.category == ZYDIS_CATEGORY_COND_BR ? Branch::kConditional : Branch::kNone;
  }
}

ZydisFormatter make_formatter() {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                             ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }
  return formatter;
}

}  // namespace

Instruction decode_instruction(Bytes code, Mode mode) {
  if (code.empty()) return {};
  ZydisDecoder decoder = make_decoder(mode);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  ZydisDecodedInstruction decoded;
  const ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &decoded);
  if (!ZYAN_SUCCESS(status)) {
    if (const NewBranch* branch = find_new_branch(code, mode)) return branch->instruction;
    return {status == ZYDIS_STATUS_NO_MORE_DATA ? Branch::kMissing : Branch::kInvalid};
  }
  const Branch branch = classify(decoded);
  const bool is_relative = branch == Branch::kJump || branch == Branch::kCall || branch == Branch::kConditional;
  return {branch, decoded.length, is_relative ? decoded.raw.imm[0].value.s : 0};
}

std::string disassemble(Bytes code, uint64_t address, Mode mode) {
  if (const NewBranch* branch = find_new_branch(code, mode)) return std::string(branch->name);
  static const ZydisFormatter formatter = make_formatter();
  const ZydisDecoder decoder = make_decoder(mode);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  std::array<char, kMaxTextSize> text{};
  const bool is_valid =
      ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, operands.data())) &&
      ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands.data(), decoded.operand_count_visible,
                                                   text.data(), text.size(), address, nullptr));
  return is_valid ? text.data() : "(invalid)";
}

}  // namespace etwlens::ipt
