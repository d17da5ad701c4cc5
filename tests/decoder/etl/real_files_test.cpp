#include <map>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "tests/decoder/etl/etl_samples.h"
#include "tests/support/shared_data.h"

namespace etwlens::etl::samples {
namespace {

void check_file(const ByteBuffer& file, const nlohmann::json& want) {
  const MemorySource source(file);
  Reader reader({{"a.etl", &source}});
  std::map<Guid, uint64_t> counts;
  int64_t previous = INT64_MIN;
  bool in_order = true;
  while (const Event* event = reader.next()) {
    ++counts[event->type.provider];
    in_order = in_order && previous <= event->raw_time;
    previous = event->raw_time;
  }
  nlohmann::json by_provider;
  for (const auto& [provider, count] : counts) by_provider[provider.to_string()] = count;
  CHECK(by_provider == want["events_by_provider"]);
  CHECK(in_order);
  CHECK(reader.info().start.to_string() == want["start"].get<std::string>());
  CHECK(reader.info().os_build == want["os_build"].get<uint32_t>());
  CHECK(reader.info().cpus == want["cpus"].get<uint32_t>());
  CHECK(reader.info().pointer_size == want["pointer_size"].get<uint32_t>());
  CHECK(reader.outcome().events_lost == want["events_lost"].get<uint64_t>());
  CHECK(reader.outcome().warnings.empty());
}

TEST_CASE("every real .etl file gives its known events, in time order") {
  const auto expected = testing::shared_data("etl/expected.json");
  if (!expected) return;
  const nlohmann::json files = nlohmann::json::parse(*expected);
  for (const auto& entry : files.items()) {
    const std::string& name = entry.key();
    CAPTURE(name);
    if (const auto file = testing::shared_data("etl/" + name)) check_file(*file, entry.value());
  }
}

TEST_CASE("the real parts of one recording join, and another machine's file does not") {
  const auto kernel = testing::shared_data("etl/perfview-diaghub-diaghub.kernel.1.etl");
  const auto user = testing::shared_data("etl/perfview-diaghub-diaghub.user_injected.1.etl");
  const auto other = testing::shared_data("etl/perfview-SelfDescribingSingleEvent.etl");
  if (!kernel || !user || !other) return;
  const Reading reading = read_all({*user, *kernel});
  CHECK(reading.headers.size() + reading.events.size() == 16335 + 4);
  CHECK(reading.info.clocks.size() == 1);
  CHECK(reading.info.start == FileTime{132445973972118091});
  CHECK(testing::contains(testing::error_from([&] { read_all({*user, *other}); }).detail(), "different machines"));
}

TEST_CASE("real events survive being written again") {
  const auto file = testing::shared_data("etl/etwlib-ms-rpc-capture-arrays.etl");
  if (!file) return;
  const Events events = read_one(*file).events;
  CHECK(are_same(read_one(writers::write_etl(events, {.compressed = true})).events, events));
}

}  // namespace
}  // namespace etwlens::etl::samples
