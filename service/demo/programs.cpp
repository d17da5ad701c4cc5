#include "service/demo/programs.h"

#include <array>
#include <map>

#include <fmt/core.h>

#include "decoder/base/byte_writer.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/writers/pdb_writer.h"
#include "decoder/writers/pe_writer.h"
#include "service/demo/program_table.h"

namespace etwlens::demo {
namespace {

// Every function sums an array, calls its callees, and then calls through a pointer.
constexpr std::array<uint8_t, 29> kFunctionStart = {
    0x53,                          // 00  push rbx
    0x48, 0x83, 0xEC, 0x20,        // 01  sub rsp, 0x20
    0x48, 0x89, 0xCB,              // 05  mov rbx, rcx
    0x31, 0xC0,                    // 08  xor eax, eax
    0x8B, 0x13,                    // 0A  mov edx, [rbx]
    0x4C, 0x8B, 0x43, 0x08,        // 0C  mov r8, [rbx+8]
    0x41, 0x03, 0x44, 0x90, 0xFC,  // 10  add eax, [r8+rdx*4-4]
    0x41, 0x0F, 0xAF, 0x00,        // 15  imul eax, [r8]
    0xFF, 0xCA,                    // 19  dec edx
    0x75, 0xF3,                    // 1B  jnz 10
};
constexpr std::array<uint8_t, 4> kDirectCall = {0x48, 0x89, 0xD9, 0xE8};               // mov rcx, rbx; call
constexpr std::array<uint8_t, 6> kPointerCall = {0x48, 0x89, 0xD9, 0xFF, 0x53, 0x10};  // mov rcx, rbx; call [rbx+0x10]
constexpr std::array<uint8_t, 6> kFunctionEnd = {0x48, 0x83, 0xC4, 0x20, 0x5B, 0xC3};  // add rsp, 0x20; pop rbx; ret
// Version 1 and a prolog of 5 bytes, with two codes: the allocation and the push.
constexpr std::array<uint8_t, 8> kUnwindInfo = {1, 5, 2, 0, 5, 0x32, 1, 0x30};
constexpr size_t kFrameBytes = 0x28;  // below the return address
constexpr uint32_t kDirectCallSize = kDirectCall.size() + sizeof(int32_t);
constexpr uint8_t kCodePadding = 0xCC;

// Offsets in the listing above.
constexpr uint32_t kAfterProlog = 0x08;
constexpr uint32_t kLoopBody = 0x10;
constexpr uint32_t kLoopTest = 0x19;
constexpr std::array<uint32_t, 4> kLoopSpots = {0x15, 0x10, 0x15, 0x19};
constexpr uint32_t kInlinedLine = 23;

// write_pe puts a page of headers before the code and a page of data after it.
constexpr uint64_t kBytesBesideCode = 0x2000;

std::string_view file_stem(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.substr(0, name.rfind('.'));
}

uint32_t start_of_call(size_t number) {
  return static_cast<uint32_t>(kFunctionStart.size() + number * kDirectCallSize);
}

uint32_t after_pointer_call(const SourceFunction& function) {
  return start_of_call(function.callees.size()) + uint32_t{kPointerCall.size()};
}

uint32_t code_size(const SourceFunction& function) {
  return after_pointer_call(function) + uint32_t{kFunctionEnd.size()};
}

struct PlacedFunction {
  SourceFunction source;
  uint64_t base = 0;
  uint32_t rva = 0;
};

std::string full_name(const Binary& binary, std::string_view function) {
  return fmt::format("{}!{}", file_stem(binary.path), function);
}

std::map<std::string, PlacedFunction, std::less<>> place_functions() {
  std::map<std::string, PlacedFunction, std::less<>> functions;
  for (const SourceProgram& program : program_table()) {
    uint32_t rva = writers::PeSpec::kCodeRva;
    for (const SourceFunction& function : program.functions) {
      functions[full_name(program.binary, function.name)] = {function, program.binary.base, rva};
      rva += static_cast<uint32_t>(align_up(code_size(function), 16));
    }
  }
  return functions;
}

const PlacedFunction& placed(std::string_view function) {
  static const auto functions = place_functions();
  const auto found = functions.find(function);
  if (found == functions.end()) {
    throw Error(ErrorCode::kInternal, fmt::format("The demo has no function {}.", function),
                "Add it to service/demo/program_table.cpp.");
  }
  return found->second;
}

uint64_t return_address(const PlacedFunction& caller, const PlacedFunction& callee) {
  const std::vector<std::string_view>& direct = caller.source.callees;
  for (size_t number = 0; number < direct.size() && caller.base == callee.base; ++number) {
    if (direct[number] == callee.source.name) return caller.base + caller.rva + start_of_call(number + 1);
  }
  return caller.base + caller.rva + after_pointer_call(caller.source);
}

// It ends the code.
uint32_t unwind_info_rva(const Binary& binary) {
  return static_cast<uint32_t>(writers::PeSpec::kCodeRva + binary.size - kBytesBesideCode - kUnwindInfo.size());
}

std::vector<pe::FunctionTableRow> function_table_of(const SourceProgram& program) {
  std::vector<pe::FunctionTableRow> rows;
  rows.reserve(program.functions.size());
  for (const SourceFunction& function : program.functions) {
    const uint32_t rva = placed(full_name(program.binary, function.name)).rva;
    rows.push_back({rva, rva + code_size(function), unwind_info_rva(program.binary)});
  }
  return rows;
}

ByteBuffer code_of(const SourceProgram& program) {
  ByteWriter code;
  for (const SourceFunction& function : program.functions) {
    code.bytes(kFunctionStart);
    for (const std::string_view callee : function.callees) {
      const size_t next = writers::PeSpec::kCodeRva + code.size() + kDirectCallSize;
      code.bytes(kDirectCall).u32(static_cast<uint32_t>(placed(full_name(program.binary, callee)).rva - next));
    }
    code.bytes(kPointerCall).bytes(kFunctionEnd).align(16, kCodePadding);
  }
  code.fill(unwind_info_rva(program.binary) - writers::PeSpec::kCodeRva - code.size(), kCodePadding);
  return code.bytes(kUnwindInfo).take();
}

writers::PdbFunction describe_function(const Binary& binary, const SourceFunction& source) {
  const std::string folder = fmt::format(R"(C:\MadeUp\src\{}\)", file_stem(binary.path));
  uint32_t line = source.line;
  writers::PdbFunction function{
      .name = std::string(source.name),
      .rva = placed(full_name(binary, source.name)).rva,
      .size = code_size(source),
      .file = fmt::format("{}{}", folder, source.file),
      .lines = {{0, line}, {kAfterProlog, line + 1}, {kLoopBody, line + 3}, {kLoopTest, line + 2}}};
  line += 5;
  for (size_t number = 0; number <= source.callees.size(); ++number) {
    function.lines.push_back({start_of_call(number), line++});
  }
  function.lines.push_back({after_pointer_call(source), line});
  if (!source.inlined.empty()) {
    function.inlines.push_back({std::string(source.inlined), fmt::format("{}{}.h", folder, file_stem(source.file)),
                                kInlinedLine, kLoopBody, kLoopTest - kLoopBody});
  }
  return function;
}

}  // namespace

uint64_t entry_of(std::string_view function) {
  const PlacedFunction& found = placed(function);
  return found.base + found.rva;
}

uint64_t address_in(std::string_view function, uint32_t spot) {
  return entry_of(function) + kLoopSpots[spot % kLoopSpots.size()];
}

std::vector<uint64_t> call_stack(const std::vector<std::string_view>& functions, uint32_t spot) {
  std::vector<uint64_t> stack(functions.size());
  for (size_t index = 0; index < functions.size(); ++index) {
    stack[index] = index == 0 ? address_in(functions[0], spot)
                              : return_address(placed(functions[index]), placed(functions[index - 1]));
  }
  return stack;
}

ByteBuffer stack_bytes(const std::vector<uint64_t>& stack) {
  ByteWriter bytes;
  for (size_t caller = 1; caller <= stack.size(); ++caller) {
    bytes.fill(kFrameBytes).u64(caller < stack.size() ? stack[caller] : 0);
  }
  return bytes.take();
}

std::vector<uint64_t> thread_stack(std::vector<uint64_t> calls) {
  for (const std::string_view function : {"kernel32!BaseThreadInitThunk", "ntdll!RtlUserThreadStart"}) {
    calls.push_back(entry_of(function) + after_pointer_call(placed(function).source));
  }
  return calls;
}

writers::PdbIdentity pdb_of(const Binary& binary) {
  const ByteBuffer guid = ByteWriter().u64(binary.base).bytes(as_bytes("made up!")).take();
  return {fmt::format("{}.pdb", file_stem(binary.path)), load<Guid>(guid.data())};
}

std::vector<ProgramFile> program_files() {
  std::vector<ProgramFile> files;
  for (const SourceProgram& program : program_table()) {
    const writers::PdbIdentity pdb = pdb_of(program.binary);
    writers::PdbSpec symbols{.guid = pdb.guid, .age = pdb.age};
    for (const SourceFunction& function : program.functions) {
      symbols.functions.push_back(describe_function(program.binary, function));
    }
    files.push_back({pdb.path, write_pdb(symbols)});
    const writers::PeSpec image{.code = code_of(program),
                                .preferred_base = program.binary.base,
                                .timestamp = kProgramLinkTime,
                                .pdb = pdb.path,
                                .pdb_guid = pdb.guid,
                                .pdb_age = pdb.age,
                                .function_table = function_table_of(program)};
    files.push_back({std::string(base_name(program.binary.path)), write_pe(image)});
  }
  return files;
}

}  // namespace etwlens::demo
