#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "decoder/archive/zip_writer.h"
#include "decoder/writers/etl_writer.h"
#include "decoder/writers/heap_writer.h"
#include "decoder/writers/kernel_events.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using namespace writers;
using testing::contains;
using testing::error_from;
using testing::TestStore;

ByteBuffer bytes_of(std::string_view text) {
  return {text.begin(), text.end()};
}

ByteBuffer zip(const std::vector<std::pair<std::string, ByteBuffer>>& members) {
  ByteWriter out;
  Progress progress;
  archive::ZipWriter writer([&out](Bytes piece) { out.bytes(piece); });
  for (const auto& [name, content] : members) writer.add(name, MemorySource(content), progress);
  writer.finish();
  return out.take();
}

ByteBuffer kernel_file() {
  return write_etl(
      {process(Life::kRundownStart, {1}, {.pid = 8, .name = "app.exe"}), stack_walk({31}, {30, 8, 12}, {0xA})});
}

// It started 2 microseconds later, on the same counter.
ByteBuffer user_file() {
  return write_etl({manifest_event({30}, "11111111-2222-3333-4444-555555555555"_guid, 1, 0, {}).written_by(8, 12)},
                   {.start = {EtlOptions().start.ticks + 20}, .start_raw = 20});
}

std::string processor_trace_as_hex() {
  std::string psb;
  for (int pair = 0; pair < 8; ++pair) psb += "02 82 ";
  return psb + "02 23\r\n";
}

}  // namespace

TEST_CASE("the files of one recording become one trace, with stacks and processes joined across them") {
  TestStore store;
  const ByteBuffer archive = zip({{"notes.txt", bytes_of("hello")},
                                  {"run 1/user.etl", user_file()},
                                  {"__MACOSX/._user.etl", bytes_of("resource fork")},
                                  {"kernel.etl.zip", zip({{"kernel.etl", kernel_file()}})},
                                  {"broken.etl", {}}});
  const TraceInfo trace = store.import(archive);
  CHECK(trace.events == 5);
  CHECK(trace.warnings == std::vector<std::string>{"broken.etl was left out: it is not an ETW trace."});
  CHECK(store.sql("SELECT ts, process FROM events WHERE stack_id IS NOT NULL") == "3000|app.exe");
  CHECK(store.import(archive, {.name = "one", .member = "USER"}).events == 2);
  CHECK(contains(error_from([&] { store.import(archive, {.name = "none", .member = "absent"}); }).detail(), "absent"));
  CHECK(os::list_folder(store->scratch_folder()).empty());
}

TEST_CASE("a file that is twice in a zip counts once") {
  TestStore store;
  const TraceInfo trace = store.import(zip({{"a.etl", kernel_file()}, {"b.etl", kernel_file()}}));
  CHECK(trace.events == 3);
  CHECK(trace.warnings == std::vector<std::string>{"b.etl was left out: it is a copy of a.etl."});
}

TEST_CASE("the kind of a file is told from its content") {
  TestStore store;
  const ByteBuffer stream = write_heap_stream({{1, {0xA}}}, {{.handle = 0x1000, .blocks = {{0x2000, 16, 1}}}}).bytes;
  CHECK(store.import(kernel_file()).kind == "etl");
  CHECK(store.import(stream).kind == "heap_stream");
  CHECK(store.import(bytes_of(processor_trace_as_hex())).kind == "intel_pt");
  CHECK(store.import(zip({{"a.bin", stream}, {"b.bin", stream}, {"notes.txt", bytes_of("hi")}})).events == 4);
  CHECK(store.import(zip({{"event.txt", bytes_of(processor_trace_as_hex())}, {"notes.txt", bytes_of("hi")}})).events ==
        1);
}

TEST_CASE("a file that is no trace is refused by name, and nothing is kept") {
  TestStore store;
  const std::vector<std::pair<ByteBuffer, std::string>> cases = {
      {{}, "empty"},
      {bytes_of("hello, world\n"), "not a trace"},
      {bytes_of("RlFs and more"), "RlFs"},
      {bytes_of("ElfFile"), ".evtx"},
      {bytes_of("MDMP...."), "dump"},
      {bytes_of("7z\xBC\xAF\x27\x1C...."), "7z"},
      {zip({{"a.etl", {}}, {"b.etl", {}}}), "no trace"},
      {zip({{"a.txt", bytes_of("hello")}, {"b.txt", bytes_of("world")}}), "not a trace"},
      {zip({{"a", zip({{"b", zip({{"c", zip({{"d.etl", kernel_file()}})}})}})}}), "nested"}};
  for (const auto& refused : cases) {
    const std::string detail = error_from([&] { store.import(refused.first); }).detail();
    CAPTURE(detail);
    CHECK(contains(detail, refused.second));
  }
  CHECK(store->traces().empty());
  CHECK(os::list_folder(store->scratch_folder()).empty());
}

TEST_CASE("real kernel traces give the known samples by process, and their stacks") {
  const std::optional<ByteBuffer> known = testing::shared_data("etl/kernel-detail.json");
  if (!known) return;
  const nlohmann::json files = nlohmann::json::parse(*known)["files"];
  for (const auto& entry : files.items()) {
    const std::optional<ByteBuffer> file = testing::shared_data("etl/" + entry.key());
    if (!file) continue;
    CAPTURE(entry.key());
    TestStore store;
    store.import(*file);
    const nlohmann::json& want = entry.value();
    const std::string samples = " FROM events WHERE name = 'PerfInfo/Sample'";
    // The reference counts idle samples of one instant once, though each has its own processor's stack.
    const std::string with_stack = "count(DISTINCT iif(stack_id, ts || ' ' || tid, NULL))";
    CHECK(store.sql("SELECT count(*), " + with_stack + ", count(*) - count(pid)" + samples) ==
          want["samples"].dump() + '|' + want["samples_with_a_stack_record"].dump() + '|' +
              want["samples_with_unknown_thread"].dump());
    std::string top;
    for (const nlohmann::json& row : want["samples_by_process_top"]) {
      const std::string name = row["name"].is_null() ? "NULL" : row["name"].get<std::string>();
      top += (top.empty() ? "" : "; ") + row["pid"].dump() + '|' + name + '|' + row["samples"].dump();
    }
    CHECK(store.sql("SELECT pid, process, count(*)" + samples + " GROUP BY process_id ORDER BY 3 DESC LIMIT 6") == top);
  }
}

}  // namespace etwlens::storage
