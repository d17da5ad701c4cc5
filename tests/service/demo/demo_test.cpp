#include "service/demo/demo.h"

#include <doctest/doctest.h>

#include "decoder/writers/etl_writer.h"
#include "storage/import/import.h"
#include "storage/queries/heap/catalog.h"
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

  storage::HeapCatalog heaps(store);
  const auto taken = heaps.list("demo", progress);
  REQUIRE(taken->size() == 5);
  CHECK(taken->front().process_name == "orders.exe");
  const auto diff = heaps.diff(taken->front().id, taken->back().id, storage::Incomplete::kRefuse, progress);
  CHECK(diff->warnings.empty());
  CHECK(diff->rows.at(0).delta() == heap::Usage{1280, 491'520});
  CHECK(diff->frames_of(diff->rows[0]).at(2).symbol() == "pricing+0x2011");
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
