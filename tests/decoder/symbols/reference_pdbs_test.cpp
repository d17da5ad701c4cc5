#include <algorithm>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "decoder/base/text.h"
#include "decoder/pdb/identity.h"
#include "decoder/pe/imports.h"
#include "decoder/symbols/module_symbols.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::symbols {
namespace {

using nlohmann::json;

uint32_t rva_in(const json& text) {
  return static_cast<uint32_t>(parse_unsigned(text.get<std::string>()).value());
}

void check_reference_lookup(const ModuleSymbols& symbols, const json& want) {
  const uint32_t rva = rva_in(want["rva"]);
  CAPTURE(rva);
  const Location got = symbols.locate(rva).value();
  const json& outermost = want.contains("frames") ? want["frames"].back() : want;
  const std::string name = outermost["function"];
  // Where the linker merged equal functions, several names are right.
  const std::vector<RvaRange> code = symbols.ranges_of(name.substr(0, name.find('(')));
  const bool is_there = std::ranges::any_of(code, [rva](const RvaRange& range) { return range.contains(rva); });
  CHECK((is_there || testing::contains(name, got.function.name) || testing::contains(name, "deleting dtor")));
  if (want.contains("function_rva")) CHECK(got.function.rva == rva_in(want["function_rva"]));
  if (outermost["line"] != 0 && want.value("llvm_agrees", true))
    CHECK(got.source.line == outermost["line"].get<uint32_t>());
  // The oracle misses the last run of an inline site, so its frames are only the outer ones of ours.
  const size_t listed = want.contains("frames") ? want["frames"].size() - 1 : 0;
  REQUIRE(got.inlined.size() >= listed);
  for (size_t index = 0; index < listed; ++index) {
    const InlinedFunction& frame = got.inlined[got.inlined.size() - listed + index];
    CHECK(frame.name == want["frames"][index]["function"].get<std::string>());
    CHECK(frame.source.line == want["frames"][index]["line"].get<uint32_t>());
    CHECK(base_name(frame.source.file) == want["frames"][index]["file"].get<std::string>());
  }
}

TEST_CASE("real PDBs give the known keys, functions, lines and inlined functions") {
  const auto expected = testing::shared_data("symbols/expected.json");
  if (!expected) return;
  const json pdbs = json::parse(*expected);
  for (const auto& entry : pdbs.items()) {
    CAPTURE(entry.key());
    const ByteBuffer file = testing::shared_data("symbols/" + entry.key()).value();
    CHECK(pdb::read_identity(MemorySource(file)).key == entry.value()["pdb_key"].get<std::string>());
    const ModuleSymbols symbols(std::make_shared<MemorySource>(file), nullptr);
    for (const json& lookup : entry.value()["lookups"]) check_reference_lookup(symbols, lookup);
  }
}

TEST_CASE("a real x64 PDB gives Windows' layouts, inherited fields, variables and thunks") {
  const auto file = testing::shared_data("symbols/CrashWithException.pdb");
  if (!file) return;
  const ModuleSymbols symbols(std::make_shared<MemorySource>(*file), nullptr);
  CHECK(symbols.type("_CONTEXT").value().size == 1232);
  CHECK(symbols.field("_CONTEXT", "Rip") == Field{"Rip", 0xF8, 8});
  CHECK(symbols.field("_CONTEXT", "FltSave.MxCsr") == Field{"MxCsr", 0x118, 4});
  CHECK(symbols.field("_LARGE_INTEGER", "u.HighPart") == Field{"HighPart", 4, 4});
  CHECK(symbols.field("std::bad_alloc", "_Data._DoFree") == Field{"_DoFree", 16, 1});
  CHECK(symbols.data_rva("__security_cookie") == 0x5008);
  CHECK(symbols.function_at(0x1FD0).value().name == "memset");
  CHECK(symbols.locate(0x1ADE).value().inlined.at(0).name == "__get_entropy");
}

TEST_CASE("a real x86 PDB whose code was moved gives functions by name, and frame data") {
  const auto file = testing::shared_data("symbols/omap_reorder_funcs.pdb");
  if (!file) return;
  const ModuleSymbols symbols(std::make_shared<MemorySource>(*file), nullptr);
  CHECK(symbols.ranges_of("main") == std::vector<RvaRange>{{0x41E2, 0x54}});
  const FrameData frame = symbols.frame_data(0x41F0).value();
  CHECK(frame.parameters_size == 8);
  CHECK(frame.program.starts_with("$T0 $ebp = $eip $T0 4 + ^ ="));
}

TEST_CASE("a real PDB names functions that were inlined across modules") {
  const auto file = testing::shared_data("symbols/crash.pdb");
  if (!file) return;
  const Location location = ModuleSymbols(std::make_shared<MemorySource>(*file), nullptr).locate(0x1344).value();
  CHECK(location.inlined.at(0).name.ends_with(">::_Tidy_init"));
  CHECK(location.inlined.at(0).source.line == 3891);
}

TEST_CASE("a real portable PDB is refused as .NET's") {
  const auto file = testing::shared_data("symbols/portable.pdb");
  if (!file) return;
  const Error error = testing::error_from([&] { ModuleSymbols(std::make_shared<MemorySource>(*file), nullptr); });
  CHECK(testing::contains(error.detail(), ".NET"));
}

TEST_CASE("a real driver gives its imports, and names only its two exported functions") {
  const auto file = testing::shared_data("pe/acpi.sys");
  if (!file) return;
  const pe::PeFile image(*file);
  const std::vector<pe::Import> imports = pe::read_imports(image);
  REQUIRE(imports.size() == 272);
  CHECK(imports[1] == pe::Import{0x8'C008, {"HAL.dll", "KeFlushWriteBuffer"}});
  const ModuleSymbols symbols(nullptr, &image);
  CHECK(symbols.function_at(0xB'1510).value().name == "RegisterOpRegionHandler");
  CHECK(!symbols.function_at(0xB'1800));
}

}  // namespace
}  // namespace etwlens::symbols
