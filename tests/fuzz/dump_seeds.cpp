#include "tests/fuzz/dump_seeds.h"

#include <algorithm>

#include "decoder/base/byte_writer.h"
#include "decoder/dump/layout.h"
#include "decoder/writers/pdb_writer.h"
#include "decoder/writers/pe_writer.h"
#include "tests/fuzz/inputs.h"
#include "tests/support/made_up_dumps.h"

namespace etwlens::fuzz {
namespace {

// Three functions of 0x20 bytes, of which each calls the one before and returns to its byte 0x0F.
writers::PeSpec crashed_program(bool is_64_bit) {
  // push rbp; sub rsp, 0x20; lea rbp, [rsp+0x10]; call; add rsp, 0x20; pop rbp; ret
  const ByteBuffer function = {0x55, 0x48, 0x83, 0xEC, 0x20, 0x48, 0x8D, 0x6C, 0x24, 0x10, 0xE8,
                               0xD1, 0xFF, 0xFF, 0xFF, 0x48, 0x83, 0xC4, 0x20, 0x5D, 0xC3};
  ByteWriter code;
  for (int count = 0; count < 3; ++count) code.bytes(function).align(0x20);
  code.bytes(ByteBuffer{1, 10, 3, 0x15, 10, 0x03, 5, 0x32, 1, 0x50}).align(0x10);
  code.bytes(ByteBuffer{1, 5, 2, 0, 5, 0x32, 1, 0x50}).align(0x10);
  code.bytes(ByteBuffer{0x21, 0, 2, 0, 0, 0x34, 1, 0}).u32(0x1020).u32(0x1040).u32(0x1070);
  return {.code = code.take(),
          .is_64_bit = is_64_bit,
          .function_table = {{0x1000, 0x1020, 0x1060}, {0x1020, 0x1040, 0x1070}, {0x1040, 0x1060, 0x1080}}};
}

ByteBuffer user_dump_seed(dump::Machine machine, bool full_memory) {
  const bool is_64_bit = machine == dump::Machine::kX64;
  writers::MinidumpSpec spec = testing::made_up_crash(machine);
  const uint64_t code = spec.modules.front().base + writers::PeSpec::kCodeRva;
  const uint64_t stack = spec.threads.front().stack.address;
  dump::Registers& registers = *spec.exception->registers;
  registers.ip = code + 0x0A;
  registers.general[dump::Registers::kSp] = stack;
  registers.general[dump::Registers::kBp] = stack + 0x10;
  ByteWriter words;
  for (const uint64_t caller : {code + 0x2F, code + 0x4F, code + 0x0F}) {
    words.fill(0x20).pointer(stack + words.size() + 0x20, is_64_bit ? 8 : 4).pointer(caller, is_64_bit ? 8 : 4);
  }
  spec.memory = {{stack, words.take()}};
  spec.full_memory = full_memory;
  ByteBuffer names;
  if (!is_64_bit) {
    const std::string program = "$T0 $esp 32 + = $T1 .raSearch = $eip $T0 4 + ^ = $esp $T0 8 + 4 @ = $ebp $T0 ^ =";
    names = to_sparse(
        writers::write_pdb({.is_64_bit = false,
                            .frames = {{{0x1000, 0x20}, 32, 0, 4, 5, false, program}, {{0x1020, 0x20}, 32, 0, 4, 5}}}));
  }
  return join_parts({to_sparse(write_minidump(spec)), to_sparse(write_pe(crashed_program(is_64_bit))), names});
}

writers::KernelDumpSpec small_watchdog(dump::KernelDumpType type) {
  writers::KernelDumpSpec spec = testing::made_up_watchdog(type);
  spec.memory.clear();
  spec.processors.resize(2);
  spec.loggers.front().events.resize(2);
  spec.waits = {{44, {waits::Kind::kMutex, "Lock", 8, 4}}};
  return spec;
}

// Windows fills the unused parts of the header with a word, which would be most of the seed.
ByteBuffer kernel_dump_seed(const writers::KernelDumpSpec& spec, Bytes names = {}) {
  ByteBuffer file = write_kernel_dump(spec);
  for (size_t offset = sizeof(uint32_t); offset < dump::kernel_header::kSize; offset += sizeof(uint32_t)) {
    if (load<uint32_t>(&file[offset]) == dump::kernel_header::kUnused) std::fill_n(&file[offset], sizeof(uint32_t), 0);
  }
  return join_parts({to_sparse(file), {}, to_sparse(names)});
}

}  // namespace

Seeds dump_seeds() {
  using Type = dump::KernelDumpType;
  Seeds seeds = {user_dump_seed(dump::Machine::kX64, false), user_dump_seed(dump::Machine::kX64, true),
                 user_dump_seed(dump::Machine::kX86, false)};
  for (const Type type : {Type::kTriage, Type::kFull, Type::kKernelBitmap, Type::kDebuggerKernel}) {
    seeds.push_back(kernel_dump_seed(small_watchdog(type)));
  }
  writers::KernelDumpSpec spec = small_watchdog(Type::kFull);
  spec.waits = {{44, {waits::Kind::kAlpc, "Port", 8, 4}}};
  spec.threads.back().wait_reason = waits::kWrLpcReply;
  spec.has_etw_data = false;
  seeds.push_back(kernel_dump_seed(spec));
  spec.os_build = testing::kUnknownBuild;
  seeds.push_back(kernel_dump_seed(spec, testing::made_up_kernel_pdb(spec)));
  return seeds;
}

}  // namespace etwlens::fuzz
