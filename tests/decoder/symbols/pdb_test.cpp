#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/byte_writer.h"
#include "decoder/pdb/identity.h"
#include "decoder/pdb/inline_site.h"
#include "decoder/pdb/layout.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/writers/pdb_writer.h"
#include "tests/support/errors.h"

namespace etwlens::symbols {
namespace {

using testing::contains;
using testing::error_from;
using writers::PdbSpec;
using Ranges = std::vector<RvaRange>;

class CountingFile final : public ByteSource {
 public:
  explicit CountingFile(ByteBuffer bytes) : bytes_(std::move(bytes)) {}

  uint64_t size() const override { return bytes_.size(); }
  size_t read_at(uint64_t offset, MutableBytes into) const override {
    bytes_read_ += into.size();
    return MemorySource(bytes_).read_at(offset, into);
  }
  size_t bytes_read() const { return bytes_read_; }

 private:
  ByteBuffer bytes_;
  mutable std::atomic<size_t> bytes_read_ = 0;
};

ModuleSymbols open_pdb(const PdbSpec& spec) {
  return {std::make_shared<CountingFile>(write_pdb(spec)), nullptr};
}

std::string name_at(const ModuleSymbols& symbols, uint32_t rva) {
  return symbols.function_at(rva).value_or(Function{"none"}).name;
}

PdbSpec shop_pdb() {
  const writers::PdbInline inner{"min", "algorithm", 70, 0x18, 4};
  return {
      .guid = "01234567-89ab-cdef-0123-456789abcdef"_guid,
      .age = 0x11,
      .functions = {{"Cart::total",
                     0x1100,
                     0x40,
                     "cart.cpp",
                     {{0, 10}, {0x10, 12}, {0x30, 0xFEEFEE}},
                     {{"Item::tax", "item.h", 9, 4, 4}, {"Item::price", "item.h", 5, 0x10, 0x10, {inner}}},
                     {{0x1000, 8}}},
                    {"helper", 0x1180, 0x10, "cart.cpp"},
                    {"helper", 0x1200, 0x20, "till.cpp", {{0, 3}}}},
      .publics = {{"?total@Cart@@QEBAHXZ", 0x1100},
                  {"?open@Till@@QEAAXXZ", 0x1300},
                  {"??_C@_05CJBACGMB@hello?$AA@", 0x1340},
                  {"Helper", 0x1380}},
      .public_data = {{"PsLoadedModuleList", 0x3000}, {"?count@Cart@@2HA", 0x3010}},
      .globals = {{"settings", 0x3020}},
      .types = {{"Header", 8, {{"Type", 0, 1}, {"Busy", 4, 4, 3, 2}}},
                {"Thread", 16, {{"Id", 0, 8}}},
                {"Thread", 0x9100, {{"Name", 0, 15}, {"Head", 0x9000, 8, 0, 0, "Header"}}}},
      .frames = {{{0x1100, 0x40}, 0, 8, 0, 3, false, "$T0 .raSearch ="},
                 {{0x1101, 0x30}, 16, 8, 4, 2, false, "$T0 $ebp ="},
                 {{0x1200, 0x20}, 12, 4, 8, 5, true}},
  };
}

PdbSpec many_modules_pdb(uint32_t count) {
  PdbSpec spec;
  for (uint32_t index = 0; index < count; ++index) {
    spec.functions.push_back({fmt::format("f{}", index), 0x1000 + index * 0x1000, 0x1000, fmt::format("{}.c", index)});
    for (uint32_t line = 1; line <= 0x400; ++line) spec.functions.back().lines.push_back({(line - 1) * 4, line});
  }
  return spec;
}

TEST_CASE("a PDB's key has its GUID in text order and its age in hex") {
  const ByteBuffer file = write_pdb(shop_pdb());
  CHECK(pdb::looks_like_pdb(Bytes(file).first(64)));
  CHECK(pdb::read_identity(MemorySource(file)).key == "0123456789ABCDEF0123456789ABCDEF11");
}

TEST_CASE("a thunk has its own name, and a jump of incremental linking that of its target") {
  PdbSpec spec = shop_pdb();
  spec.functions.front().thunks = {{"", 0x1020, 5}, {"memcpy", 0x1030, 6}};
  const ModuleSymbols symbols = open_pdb(spec);
  CHECK(name_at(symbols, 0x1024) == "ILT(Cart::total)");
  CHECK(name_at(symbols, 0x1025) == "none");
  CHECK(name_at(symbols, 0x1035) == "memcpy");
  CHECK(name_at(symbols, 0x1036) == "none");
}

TEST_CASE("a PDB that a tool has changed keeps the age that its image knows") {
  const PdbSpec spec = shop_pdb();
  ByteBuffer file = write_pdb(spec);
  const ByteBuffer guid = ByteWriter().write(spec.guid).take();
  const auto info_guid = std::ranges::search(file, guid);
  REQUIRE_FALSE(info_guid.empty());
  uint8_t& info_age = *(info_guid.begin() - sizeof(uint32_t));
  REQUIRE(info_age == spec.age);
  ++info_age;
  CHECK(pdb::read_identity(MemorySource(file)).key == "0123456789ABCDEF0123456789ABCDEF11");
}

TEST_CASE("other formats of PDB, and files that are cut short, are refused by name") {
  const auto refusal = [](Bytes file) { return error_from([&] { pdb::read_identity(MemorySource(file)); }).detail(); };
  CHECK(contains(refusal(as_bytes("BSJB\1")), ".NET"));
  CHECK(contains(refusal(as_bytes("Microsoft MSFZ Container\r\n")), "MSFZ"));
  CHECK(contains(refusal(as_bytes("Microsoft C/C++ program database 2.00\r\n")), "2.0"));
  CHECK(contains(refusal(as_bytes("<html>")), "not a PDB"));
  const ByteBuffer whole = write_pdb(shop_pdb());
  CHECK(contains(refusal(Bytes(whole).first(whole.size() - 1)), "cut short"));
}

TEST_CASE("an address gives its function, line and inlined functions at every block size of a PDB") {
  PdbSpec spec = shop_pdb();
  for (spec.block_size = 512; spec.block_size <= 32768; spec.block_size *= 2) {
    const Location location = open_pdb(spec).locate(0x1119).value();
    CHECK(location.function.name == "Cart::total");
    CHECK(location.function.piece == RvaRange{0x1100, 0x40});
    CHECK(location.source == SourceLine{"cart.cpp", 12});
    CHECK(location.inlined == std::vector<InlinedFunction>{{"min", {"algorithm", 70}}, {"Item::price", {"item.h", 5}}});
  }
}

TEST_CASE("functions, lines and inlined code end where the PDB says") {
  const ModuleSymbols symbols = open_pdb(shop_pdb());
  CHECK(symbols.locate(0x110F).value().source.line == 10);
  CHECK(symbols.locate(0x111C).value().inlined.size() == 1);
  CHECK(symbols.locate(0x1120).value().inlined.empty());
  CHECK(symbols.locate(0x113F).value().source == SourceLine{});
  CHECK(name_at(symbols, 0x1140) == "none");
  CHECK(name_at(symbols, 0) == "none");
}

TEST_CASE("an inline site's runs follow its changes of line, file and piece") {
  // +4; +3 and down 2; length 5. In file 0x18, up 1: length 2 at +0x100. In piece 1: length 6 at +1.
  const ByteBuffer steps = {3, 4, 11, 0x43, 4, 5, 5, 0x18, 6, 3, 12, 2, 0x81, 0x00, 2, 1, 12, 6, 1, 0};
  const auto line = [&](uint32_t piece, uint32_t offset) {
    return pdb::find_inlined_line(steps, {piece, offset}).value_or(pdb::InlinedLine{.lines_down = -99});
  };
  CHECK(line(0, 3).lines_down == -99);
  CHECK(line(0, 6).lines_down == 0);
  CHECK(line(0, 11).lines_down == 2);
  CHECK(line(0, 12).lines_down == -99);
  CHECK(line(0, 0x10D).lines_down == 1);
  CHECK(line(0, 0x10D).file == 0x18);
  CHECK(line(1, 6).lines_down == 1);
  CHECK(line(1, 7).lines_down == -99);
}

TEST_CASE("code that was split off belongs to its function") {
  const ModuleSymbols symbols = open_pdb(shop_pdb());
  const Location cold = symbols.locate(0x1005).value();
  CHECK(cold.function.rva == 0x1100);
  CHECK(cold.function.piece == RvaRange{0x1000, 8});
  CHECK(cold.inlined.empty());
  CHECK(symbols.ranges_of("Cart::total") == Ranges{{0x1000, 8}, {0x1100, 0x40}});
}

TEST_CASE("public symbols name code, but never after a string or a variable") {
  const ModuleSymbols symbols = open_pdb(shop_pdb());
  CHECK(symbols.function_at(0x133F).value().origin == Origin::kPublic);
  CHECK(name_at(symbols, 0x133F) == "Till::open");
  CHECK(name_at(symbols, 0x1344) == "none");
  CHECK(name_at(symbols, 0x3000) == "none");
  CHECK(name_at(open_pdb({.is_64_bit = false, .publics = {{"_main", 0x1000}}}), 0x1001) == "main");
}

TEST_CASE("a name gives the code of every function that has it, and exact case wins") {
  const ModuleSymbols symbols = open_pdb(shop_pdb());
  CHECK(symbols.ranges_of("helper") == Ranges{{0x1180, 0x10}, {0x1200, 0x20}});
  CHECK(symbols.ranges_of("HELPER").size() == 3);
  CHECK(symbols.ranges_of("till::OPEN") == Ranges{{0x1300, 0x40}});
  CHECK(symbols.ranges_of("?open@Till@@QEAAXXZ") == Ranges{{0x1300, 0x40}});
  CHECK(symbols.ranges_of("PsLoadedModuleList").empty());
}

TEST_CASE("a PDB that has lost its index of procedures still finds them by name") {
  ByteBuffer file = write_pdb(shop_pdb());
  const ByteBuffer dbi_start = {0xFF, 0xFF, 0xFF, 0xFF, 0x77, 0x09, 0x31, 0x01};
  const auto header = std::ranges::search(file, dbi_start).begin();
  REQUIRE(header != file.end());
  std::fill_n(header + offsetof(pdb::DbiHeader, globals_stream), 2, 0xFF);
  const ModuleSymbols symbols(std::make_shared<MemorySource>(file), nullptr);
  CHECK(!symbols.data_rva("settings"));
  CHECK(symbols.ranges_of("helper") == Ranges{{0x1180, 0x10}, {0x1200, 0x20}});
}

TEST_CASE("variables are found among a PDB's globals and publics") {
  const ModuleSymbols symbols = open_pdb(shop_pdb());
  CHECK(symbols.data_rva("settings") == 0x3020);
  CHECK(symbols.data_rva("PsLoadedModuleList") == 0x3000);
  CHECK(symbols.data_rva("Cart::count") == 0x3010);
  CHECK(!symbols.data_rva("absent"));
}

TEST_CASE("code that was moved after linking is found at its new address") {
  PdbSpec spec = shop_pdb();
  spec.moved = {{{0x1100, 0x10}, 0x2800}, {{0x1110, 0x30}, 0x2000}};
  const ModuleSymbols symbols = open_pdb(spec);
  const Location location = symbols.locate(0x2009).value();
  CHECK(location.function.rva == 0x2800);
  CHECK(location.function.piece == RvaRange{0x2000, 0x30});
  CHECK(location.source.line == 12);
  CHECK(location.inlined.size() == 2);
  CHECK(name_at(symbols, 0x1100) == "none");
  CHECK(symbols.ranges_of("Cart::total") == Ranges{{0x1000, 8}, {0x2000, 0x30}, {0x2800, 0x10}});
  CHECK(symbols.frame_data(0x2000).value().prolog_size == 0);
}

TEST_CASE("a PDB gives the larger of two types, nested fields and bit fields") {
  const ModuleSymbols symbols = open_pdb(shop_pdb());
  CHECK(symbols.type("Thread").value().size == 0x9100);
  CHECK(symbols.type("Thread").value().fields == shop_pdb().types[2].fields);
  CHECK(symbols.field("Thread", "Head.Busy") == Field{"Busy", 0x9004, 4, 3, 2});
  for (const char* path : {"Id", "Head.", "Name.Type", ""}) CHECK(!symbols.field("Thread", path));
  CHECK(!symbols.type("Absent"));
}

TEST_CASE("a PDB's list of fields may span several records") {
  Type large{"Large", 24'000};
  for (uint64_t index = 0; index < 6000; ++index)
    large.fields.push_back({fmt::format("field_{}", index), 4 * index, 4});
  CHECK(open_pdb({.types = {large}}).type("Large").value().fields == large.fields);
}

TEST_CASE("x86 frame data comes from the innermost record, or else from FPO") {
  const PdbSpec spec = shop_pdb();
  const ModuleSymbols symbols = open_pdb(spec);
  CHECK(symbols.frame_data(0x1100) == spec.frames[0]);
  CHECK(symbols.frame_data(0x1110) == spec.frames[1]);
  CHECK(symbols.frame_data(0x113F) == spec.frames[0]);
  CHECK(symbols.frame_data(0x1210) == spec.frames[2]);
  CHECK(!symbols.frame_data(0x1180));
}

TEST_CASE("a lookup reads only a small part of a large PDB") {
  const auto file = std::make_shared<CountingFile>(write_pdb(many_modules_pdb(200)));
  const ModuleSymbols symbols(file, nullptr);
  CHECK(symbols.locate(0x6'4008).value().source == SourceLine{"99.c", 3});
  CHECK(file->bytes_read() < file->size() / 20);
  CHECK(symbols.memory_bytes() < file->size() / 20);
}

TEST_CASE("several threads can use one PDB from the start") {
  constexpr uint32_t kModules = 30;
  const ModuleSymbols symbols = open_pdb(many_modules_pdb(kModules));
  std::atomic<uint32_t> right = 0;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (uint32_t index = 0; index < kModules; ++index) {
        const Ranges ranges = symbols.ranges_of(fmt::format("f{}", index));
        if (symbols.locate(ranges.at(0).rva).value().source.file == fmt::format("{}.c", index)) ++right;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == threads.size() * kModules);
}

TEST_CASE("a damaged PDB is refused, or answers without throwing") {
  PdbSpec spec = shop_pdb();
  spec.moved = {{{0x1180, 0x10}, 0x2000}};
  const ByteBuffer intact = write_pdb(spec);
  std::mt19937 random(7);
  int answered = 0;
  for (int round = 0; round < 600; ++round) {
    ByteBuffer file = intact;
    for (int change = 0; change < 12; ++change) {
      // Most of each block is padding.
      const size_t at = random() % (file.size() / spec.block_size) * spec.block_size + random() % 200;
      file[at] = round % 2 == 0 ? 0xFF : static_cast<uint8_t>(random());
    }
    std::optional<ModuleSymbols> symbols;
    try {
      symbols.emplace(std::make_shared<CountingFile>(std::move(file)), nullptr);
    } catch (const Error& error) {
      REQUIRE(error.code() == ErrorCode::kUnreadable);
      continue;
    }
    for (const uint32_t rva : {0x1005U, 0x1119U, 0x1310U, 0x2004U}) {
      if (const std::optional<Location> location = symbols->locate(rva)) {
        REQUIRE(location->function.piece.contains(rva));
        ++answered;
      }
      symbols->frame_data(rva);
    }
    symbols->ranges_of("Cart::total");
    symbols->data_rva("Cart::count");
    symbols->type("Thread");
    symbols->field("Thread", "Head.Busy");
  }
  CHECK(answered > 300);
}

}  // namespace
}  // namespace etwlens::symbols
