#include "service/demo/ledger_driver.h"

#include <string>
#include <vector>

#include "decoder/base/byte_writer.h"
#include "decoder/writers/pdb_writer.h"
#include "decoder/writers/pe_writer.h"
#include "decoder/writers/pt_recorder.h"

namespace etwlens::demo::ledger {
namespace {

constexpr uint32_t kCodeRva = writers::PeSpec::kCodeRva;
constexpr uint8_t kCoreRatio = 30;  // 3 GHz

// Places in the listing below.
constexpr uint64_t kDispatch = kBase + kCodeRva;
constexpr uint64_t kAfterCheck = kDispatch + 0x15;
constexpr uint64_t kAfterAdd = kDispatch + 0x1F;
constexpr uint64_t kAfterReject = kDispatch + 0x2D;
constexpr uint64_t kDispatchReturn = kDispatch + 0x33;
constexpr uint64_t kCompareQuantity = kDispatch + 0x4A;
constexpr uint64_t kAddItem = kDispatch + 0x60;
constexpr uint64_t kInterrupt = kDispatch + 0x90;

struct Statement {
  uint32_t line = 0;
  ByteBuffer code;
};

struct Routine {
  std::string name;
  std::string file;
  std::vector<Statement> statements;
};

std::vector<Routine> routines() {
  // clang-format off
  return {
      {"LedgerDispatch", "dispatch.c", {
          {21, {0x53, 0x56,                            // 00  push rbx; push rsi
                0x48, 0x83, 0xEC, 0x28,                // 02  sub rsp, 0x28
                0x48, 0x89, 0xCB}},                    // 06  mov rbx, rcx
          {23, {0x8B, 0x33}},                          // 09  mov esi, [rbx]
          {24, {0x48, 0x89, 0xD9,                      // 0B  mov rcx, rbx
                0x89, 0xF2,                            // 0E  mov edx, esi
                0xE8, 0x2B, 0x00, 0x00, 0x00}},        // 10  call LedgerCheckItem
          {25, {0x85, 0xC0,                            // 15  test eax, eax
                0x78, 0x0C}},                          // 17  js 25
          {27, {0x48, 0x89, 0xD9,                      // 19  mov rcx, rbx
                0xFF, 0x53, 0x10}},                    // 1C  call [rbx+0x10], which is LedgerAddItem
          {28, {0xFF, 0xCE,                            // 1F  dec esi
                0x75, 0xE8,                            // 21  jnz 0B
                0xEB, 0x08}},                          // 23  jmp 2D
          {26, {0x48, 0x89, 0xD9,                      // 25  mov rcx, rbx
                0xE8, 0x43, 0x00, 0x00, 0x00}},        // 28  call LedgerRejectOrder
          {30, {0x48, 0x83, 0xC4, 0x28,                // 2D  add rsp, 0x28
                0x5E, 0x5B, 0xC3}}}},                  // 31  pop rsi; pop rbx; ret
      {"LedgerCheckItem", "items.c", {
          {40, {0x48, 0x8B, 0x41, 0x08,                // 40  mov rax, [rcx+8]
                0x8B, 0x54, 0x90, 0xFC,                // 44  mov edx, [rax+rdx*4-4]
                0x31, 0xC0}},                          // 48  xor eax, eax
          {42, {0x81, 0xFA, 0x10, 0x27, 0x00, 0x00,    // 4A  cmp edx, 10000
                0x76, 0x05}},                          // 50  jbe 57
          {43, {0xB8, 0x0D, 0x00, 0x00, 0xC0}},        // 52  mov eax, STATUS_INVALID_PARAMETER
          {45, {0xC3}}}},                              // 57  ret
      {"LedgerAddItem", "items.c", {
          {49, {0x01, 0x51, 0x18}},                    // 60  add [rcx+0x18], edx
          {50, {0x31, 0xC0, 0xC3}}}},                  // 63  xor eax, eax; ret
      {"LedgerRejectOrder", "dispatch.c", {
          {15, {0x83, 0x61, 0x18, 0x00}},              // 70  and dword [rcx+0x18], 0
          {16, {0xE9, 0x07, 0x00, 0x00, 0x00}}}},      // 74  jmp LedgerCountError
      {"LedgerCountError", "counters.c", {
          {8,  {0xF0, 0xFF, 0x41, 0x1C}},              // 80  lock inc dword [rcx+0x1C]
          {9,  {0xC3}}}},                              // 84  ret
      {"LedgerInterrupt", "counters.c", {
          {13, {0x65, 0xFF, 0x04, 0x25, 0x20, 0, 0, 0}},  // 90  inc dword gs:[0x20]
          {14, {0x48, 0xCF}}}},                        // 98  iretq
  };
  // clang-format on
}

struct Linked {
  ByteBuffer code;
  std::vector<writers::PdbFunction> functions;
};

Linked link_routines() {
  constexpr uint8_t kInt3 = 0xCC;
  ByteWriter code;
  std::vector<writers::PdbFunction> functions;
  for (const Routine& routine : routines()) {
    writers::PdbFunction& function = functions.emplace_back();
    function.name = routine.name;
    function.rva = kCodeRva + static_cast<uint32_t>(code.size());
    function.file = std::string(R"(C:\MadeUp\ledger\)") + routine.file;
    for (const Statement& statement : routine.statements) {
      function.lines.push_back({function.size, statement.line});
      function.size += static_cast<uint32_t>(statement.code.size());
      code.bytes(statement.code);
    }
    code.align(16, kInt3);
  }
  return {code.take(), std::move(functions)};
}

void check_item(writers::PtRecorder& processor, bool is_bad, bool is_interrupted) {
  processor.call(kAfterCheck);
  processor.spend(90);
  if (is_interrupted) {
    processor.interrupt(kCompareQuantity, kInterrupt);
    processor.spend(1500);
    processor.far_transfer(kCompareQuantity);
  }
  processor.conditional(!is_bad);
  processor.ret(kAfterCheck);
  processor.conditional(is_bad);
}

}  // namespace

ByteBuffer image_file() {
  return writers::write_pe(
      {.code = link_routines().code, .timestamp = kLinkTime, .pdb = std::string(kPdbName), .pdb_guid = kPdbGuid});
}

ByteBuffer pdb_file() {
  return writers::write_pdb({.guid = kPdbGuid, .functions = link_routines().functions});
}

ByteBuffer record(const Call& call) {
  // Only a packet carries a time, so a timed call has one for each branch.
  using Options = writers::PtRecorder::Options;
  writers::PtRecorder processor(kDispatch,
                                call.is_timed ? Options{.bits_per_tnt = 1, .core_ratio = kCoreRatio} : Options{});
  for (int item = 0; item < call.items; ++item) {
    check_item(processor, item == call.bad_item, item == call.interrupted_item);
    if (item == call.bad_item) {
      processor.call(kAfterReject);
      processor.spend(240);
      processor.ret(kAfterReject);
      break;
    }
    processor.call(kAfterAdd);
    processor.indirect(kAddItem);
    processor.spend(45);
    processor.ret(kAfterAdd);
    processor.conditional(item + 1 < call.items);
  }
  return processor.finish(kDispatchReturn);
}

}  // namespace etwlens::demo::ledger
