#include "service/demo/demo.h"

#include <doctest/doctest.h>

#include "decoder/base/text.h"
#include "decoder/pdb/identity.h"
#include "decoder/pe/pe_file.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/writers/etl_writer.h"
#include "service/demo/program_table.h"
#include "service/demo/programs.h"
#include "storage/import/import.h"
#include "storage/queries/heap/catalog.h"
#include "tests/support/storage/diff_frames.h"
#include "tests/support/temp_folder.h"

namespace etwlens::demo {
namespace {

struct Fixture {
  std::string add_empty_demo(bool made_up) {
    const ByteBuffer file = writers::write_etl({});
    return storage::import_file(store, MemorySource(file), {.name = "demo", .made_up = made_up}, progress).id;
  }

  testing::TempFolder folder;
  storage::Store store{folder.path()};
  Progress progress;
};

TEST_CASE("the demo is the same on each run") {
  CHECK(etl_file() == etl_file());
}

TEST_CASE_FIXTURE(Fixture, "the demo is installed once, marked as made up, and shows its leak first") {
  install(store);
  const storage::TraceInfo trace = store.trace("demo");
  install(store);
  CHECK(store.trace("demo").id == trace.id);
  CHECK(trace.made_up);

  storage::HeapCatalog& heaps = store.heaps();
  const auto taken = heaps.list("demo", progress);
  REQUIRE(taken->size() == 5);
  CHECK(taken->front().process_name == "orders.exe");
  const auto diff = heaps.diff(taken->front().id, taken->back().id, storage::Incomplete::kRefuse, progress);
  CHECK(diff->warnings.empty());
  CHECK(diff->rows.at(0).delta() == heap::Usage{1280, 491'520});
  CHECK(testing::frames_of_row(*diff, 0).at(2).address == call_stack({"ucrtbase!malloc", "pricing!Quote::create"})[1]);
}

TEST_CASE_FIXTURE(Fixture, "each made-up binary is installed with its PDB, under the keys that its events give") {
  install(store);
  for (const SourceProgram& program : program_table()) {
    const std::string key = pe::image_key(kProgramLinkTime, static_cast<uint32_t>(program.binary.size));
    const std::string_view name = base_name(program.binary.path);
    const ByteBuffer image = store.artifacts().read(store.artifacts().find_image(name, key).value());
    const ByteBuffer pdb = store.artifacts().read(store.artifacts().find(pdb_of(program.binary).path));
    CHECK(pe::PeFile(image).identity().pdb_key == pdb::read_identity(MemorySource(pdb)).key);
    const symbols::ModuleSymbols symbols(std::make_shared<MemorySource>(pdb), nullptr);
    for (const SourceFunction& function : program.functions) {
      CHECK(symbols.locate(symbols.ranges_of(function.name).at(0).rva).value().source.line == function.line);
    }
  }
}

TEST_CASE_FIXTURE(Fixture, "a made-up stack returns to a real call of its callee") {
  install(store);
  const ByteBuffer image = store.artifacts().read(store.artifacts().find("pricing.dll"));
  const uint64_t after = call_stack({"pricing!Quote::create", "pricing!price_line"}).at(1);
  const Bytes call = pe::PeFile(image).at_rva(static_cast<uint32_t>(after - kPricing.base - 5));
  CHECK(call[0] == 0xE8);
  CHECK(after + load<int32_t>(&call[1]) == entry_of("pricing!Quote::create"));
}

TEST_CASE_FIXTURE(Fixture, "an older demo is replaced") {
  const std::string old = add_empty_demo(true);
  install(store);
  CHECK(store.trace("demo").id != old);
}

TEST_CASE_FIXTURE(Fixture, "a user's own trace named demo is left alone") {
  const std::string own = add_empty_demo(false);
  install(store);
  CHECK(store.trace("demo").id == own);
  CHECK(store.trace("made-up-demo").made_up);
}

}  // namespace
}  // namespace etwlens::demo
