#include "decoder/base/byte_source.h"
#include "decoder/cab/cabinet.h"
#include "decoder/pdb/identity.h"
#include "decoder/symbols/demangle.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/writers/pdb_writer.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/target.h"
#include "tests/support/cabinet.h"

// The input is a cabinet, a sparse PDB, or else a mangled name.
namespace etwlens::fuzz {
namespace {

void look_up_address(const symbols::ModuleSymbols& names, uint32_t rva) {
  if (const std::optional<symbols::FrameData> frame = names.frame_data(rva)) require_text(frame->program);
  const std::optional<symbols::Location> place = names.locate(rva);
  if (!place) return;
  require(place->function.piece.contains(rva), "a function holds the address that led to it");
  require_texts({place->function.name, place->source.file});
  for (const symbols::InlinedFunction& inlined : place->inlined) require_texts({inlined.name, inlined.source.file});
}

void look_up_names(const symbols::ModuleSymbols& names) {
  for (const char* function : {"Cart::total", "till::open"}) names.ranges_of(function);
  for (const char* variable : {"settings", "Cart::count"}) names.data_rva(variable);
  names.field("Thread", "Head.Busy");
  if (const std::optional<symbols::Type> type = names.type("Thread")) {
    for (const symbols::Field& field : type->fields) require_texts({field.name, field.type});
  }
}

void expand_cabinet(Bytes file) {
  constexpr size_t kMaxCabinetContent = 64 << 10;
  Progress progress;
  size_t size = 0;
  const auto count = [&size](Bytes piece) {
    require((size += piece.size()) <= kMaxCabinetContent, "a cabinet keeps to its limit");
  };
  cab::expand_first_file(MemorySource(file), kMaxCabinetContent, count, progress);
}

void run_pdb(Bytes input) {
  if (cab::looks_like_cabinet(input)) return expand_cabinet(input);
  const ByteBuffer file = from_sparse(input);
  if (!pdb::looks_like_pdb(file)) {
    return insist([input] {
      require_texts({symbols::demangle(as_text(input)), symbols::demangle_x86_public(as_text(input))});
    });
  }
  const auto source = std::make_shared<MemorySource>(file);
  attempt([&] { pdb::read_identity(*source); });
  const symbols::ModuleSymbols names(source, nullptr);
  insist([&] {
    for (const uint32_t rva : {0x1004, 0x1021, 0x1031, 0x1105, 0x1119, 0x1210, 0x1301, 0x2004})
      look_up_address(names, rva);
    look_up_names(names);
  });
}

Seeds pdb_seeds() {
  const writers::PdbInline inner{"min", "b.h", 70, 0x18, 4};
  writers::PdbSpec spec{.functions = {{.name = "Cart::total",
                                       .rva = 0x1100,
                                       .size = 0x40,
                                       .file = "a.cpp",
                                       .lines = {{0, 10}, {0x10, 12}},
                                       .inlines = {{"tax", "a.h", 9, 4, 4}, {"price", "a.h", 5, 0x10, 0x10, {inner}}},
                                       .split_off = {{0x1000, 8}},
                                       .thunks = {{"", 0x1020, 5}, {"memcpy", 0x1030, 6}}},
                                      {"helper", 0x1200, 0x20, "b.cpp", {{0, 3}}}},
                        .publics = {{"?open@Till@@QEAAXXZ", 0x1300}},
                        .public_data = {{"?count@Cart@@2HA", 0x3010}},
                        .globals = {{"settings", 0x3020}},
                        .types = {{"Header", 8, {{"Type", 0, 1}, {"Busy", 4, 4, 3, 2}}},
                                  {"Thread", 0x9100, {{"Name", 0, 15}, {"Head", 0x9000, 8, 0, 0, "Header"}}}}};
  Seeds seeds = {to_sparse(write_pdb(spec))};
  spec.is_64_bit = false;
  spec.frames = {{{0x1100, 0x40}, 0, 8, 0, 3, false, "$T0 .raSearch ="}, {{0x1200, 0x20}, 12, 4, 8, 5, true}};
  seeds.push_back(to_sparse(write_pdb(spec)));
  spec.moved = {{{0x1100, 0x20}, 0x2000}, {{0x1200, 0x20}, 0x1200}};
  seeds.push_back(to_sparse(write_pdb(spec)));
  for (const char* name : {"??$add@V?$list@PEBD$0A@@shop@@P6AHH@Z@Cart@@QEAAXXZ", "??_GTill@?A0x1f@@UEAAPEAXI@Z",
                           "??R<lambda_1>@?1??run@@YAXAEAY01H@Z@QEBA@XZ", "_ZN4Cart3addIiEEvT_", "_open@8"}) {
    seeds.push_back(text_bytes(name));
  }
  using enum testing::CabinetMethod;
  for (const auto method : {kStored, kMszip, kLzx}) seeds.push_back(write_cabinet(text_bytes("one, two"), method));
  return seeds;
}

}  // namespace

const Target kPdbTarget = {"pdb", pdb_seeds, run_pdb};

}  // namespace etwlens::fuzz
