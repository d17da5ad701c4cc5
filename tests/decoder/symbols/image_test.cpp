#include <algorithm>
#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/base/error.h"
#include "decoder/pe/imports.h"
#include "decoder/pe/layout.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/writers/pdb_writer.h"
#include "decoder/writers/pe_writer.h"

namespace etwlens::symbols {
namespace {

// At 0x1000, 0x1010, 0x1020 and 0x1030, code with unwind data, of which the last is split off from the first.
// At 0x1040 and 0x1050, leaf functions.
ByteBuffer library_image() {
  constexpr uint32_t kTableRva = 0x1100;
  constexpr uint32_t kTableSize = 48;
  constexpr uint32_t kPlainInfo = kTableRva + kTableSize;
  constexpr uint32_t kChainedInfo = kPlainInfo + 4;
  const ByteBuffer leaf = {0x85, 0xC9, 0x74, 0x01, 0xC3, 0x31, 0xC0, 0xC3};  // test; jz over the ret; ret; xor; ret
  ByteWriter code;
  code.fill(0x40, 0x90).bytes(leaf).align(16, 0xCC).bytes(leaf).align(0x100, 0xCC);
  for (uint32_t rva = 0x1000; rva < 0x1040; rva += 0x10) {
    code.u32(rva).u32(rva + 0xC).u32(rva == 0x1030 ? kChainedInfo : kPlainInfo);
  }
  code.u32(1).bytes(ByteBuffer{0x21, 0, 1, 0}).u32(0).u32(0x1000).u32(0x100C).u32(kPlainInfo);

  ByteWriter file;
  file.bytes(writers::write_pe({.code = code.take(),
                                .exports = {{.name = "ZwClose", .rva = 0x1000},
                                            {.name = "NtClose", .rva = 0x1000},
                                            {.rva = 0x1020},
                                            {.name = "?peek@Queue@@QEAAHXZ", .rva = 0x1040},
                                            {.name = "HeapAlloc", .forwarder = "NTDLL.RtlAllocateHeap"}},
                                .imports = {{"hal.dll", "KeStall"}, {.module = "ws2_32.dll", .ordinal = 23}}}));
  const size_t directories =
      pe::kDosHeaderSize + sizeof(pe::kSignature) + sizeof(pe::FileHeader) + pe::kDirectoryCountOffset64 + 4;
  file.patch(directories + 3 * sizeof(RvaRange), RvaRange{kTableRva, kTableSize});
  return file.take();
}

struct Library {
  ByteBuffer file = library_image();
  pe::PeFile image{file};
};

std::string function_name(const ModuleSymbols& symbols, uint32_t rva) {
  return symbols.function_at(rva).value_or(Function{"none"}).name;
}

TEST_CASE_FIXTURE(Library, "exports are found by name and by ordinal, with their forwarders") {
  const pe::Exports exports(image);
  REQUIRE(exports.all().size() == 5);
  CHECK(*exports.find("NtClose") == pe::Export{"NtClose", 2, 0x1000});
  CHECK(*exports.find(3) == pe::Export{"", 3, 0x1020});
  CHECK(*exports.find("HeapAlloc") == pe::Export{"HeapAlloc", 5, 0, "NTDLL.RtlAllocateHeap"});
  CHECK(exports.find("ntclose") == nullptr);
  CHECK(exports.find(6) == nullptr);
  CHECK(pe::parse_forwarder("api-ms-win.l1.Sleep") == pe::ExportReference{"api-ms-win.l1", "Sleep"});
  CHECK(pe::parse_forwarder("other.#12") == pe::ExportReference{"other", "", 12});
  for (const char* text : {"", "Sleep", "other.", "other.#x"}) CHECK(!pe::parse_forwarder(text));
}

TEST_CASE_FIXTURE(Library, "imports are listed by name or ordinal, in order of slot") {
  const std::vector<pe::Import> imports = pe::read_imports(image);
  REQUIRE(imports.size() == 2);
  CHECK(imports[0].target == pe::ExportReference{"hal.dll", "KeStall"});
  CHECK(imports[1].target == pe::ExportReference{"ws2_32.dll", "", 23});
  CHECK(imports[1].slot_rva - imports[0].slot_rva == writers::PeSpec::slot_index(1) * sizeof(uint64_t));
}

TEST_CASE_FIXTURE(Library, "exports stand in for a PDB, and lend no name to their neighbours") {
  const ModuleSymbols symbols(nullptr, &image);
  CHECK(function_name(symbols, 0x100B) == "NtClose");
  CHECK(function_name(symbols, 0x100C) == "none");
  CHECK(function_name(symbols, 0x1014) == "none");
  CHECK(function_name(symbols, 0x1024) == "Ordinal3");
  CHECK(function_name(symbols, 0x1034) == "NtClose");
  CHECK(function_name(symbols, 0x1047) == "Queue::peek");
  CHECK(function_name(symbols, 0x1050) == "none");
  CHECK(symbols.ranges_of("zwclose") == std::vector<RvaRange>{{0x1000, 0xC}, {0x1030, 0xC}});
  CHECK(symbols.data_rva("ZwClose") == 0x1000);
  CHECK(!symbols.data_rva("HeapAlloc"));
}

TEST_CASE_FIXTURE(Library, "an image's unwind data bounds the public symbols of its PDB") {
  const ByteBuffer pdb = writers::write_pdb({.publics = {{"CloseHandle", 0x1000}, {"Later", 0x1050}}});
  const ModuleSymbols symbols(std::make_shared<MemorySource>(pdb), &image);
  CHECK(function_name(symbols, 0x1004) == "CloseHandle");
  CHECK(function_name(symbols, 0x1014) == "none");
  CHECK(function_name(symbols, 0x1024) == "Ordinal3");
  CHECK(function_name(symbols, 0x1034) == "CloseHandle");
}

TEST_CASE_FIXTURE(Library, "damaged export, import and function tables give what can be read") {
  std::mt19937 random(11);
  int named = 0;
  for (int round = 0; round < 500; ++round) {
    ByteBuffer changed = file;
    for (int change = 0; change < 10; ++change) changed[random() % changed.size()] = static_cast<uint8_t>(random());
    std::optional<pe::PeFile> damaged;
    try {
      damaged.emplace(changed);
    } catch (const Error&) {
      continue;
    }
    REQUIRE(std::ranges::is_sorted(pe::read_imports(*damaged), {}, &pe::Import::slot_rva));
    const ModuleSymbols symbols(nullptr, &*damaged);
    for (uint32_t rva = 0x1000; rva < 0x1060; rva += 7) {
      if (const std::optional<Function> function = symbols.function_at(rva)) REQUIRE(function->piece.contains(rva));
    }
    if (!symbols.ranges_of("NtClose").empty()) ++named;
  }
  CHECK(named > 200);
}

}  // namespace
}  // namespace etwlens::symbols
