#include <map>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "storage/check/store_check.h"
#include "storage/os/file.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

// A closed store with two traces of several chunks.
struct CheckedStore {
  CheckedStore() {
    const auto events = testing::MadeUpMachine(1, {.processes = 4}).take(kEvents);
    store.add(events, "bystander");
    victim = store.add(events, "victim");
    store.close();
    path = fmt::format("{}/traces/{}.db", store.folder(), victim);
    sound = os::read_file(path, UINT32_MAX);
  }

  // The cause that the check gives, having named the victim alone. The file is then put right.
  std::string finding() const {
    const CheckReport report = check_store(store.folder());
    os::write_file_atomically(path, sound);
    REQUIRE(report.damage.size() == 1);
    CHECK(report.damage[0].item == fmt::format("Trace {} (victim)", victim));
    CHECK(report.events == kEvents);
    return report.damage[0].cause;
  }

  static constexpr size_t kEvents = 2000;
  testing::TestStore store;
  std::string victim;
  std::string path;
  ByteBuffer sound;
};

}  // namespace

TEST_CASE("check: contents that disagree are found, though every page has its checksum") {
  const CheckedStore checked;
  const std::map<std::string, std::string_view> causes = {
      {"UPDATE trace SET events = events + 1", "should hold 2001"},
      {"UPDATE trace SET last_event_id = last_event_id + 1", "should hold 2001"},
      {"UPDATE trace SET last_ts = last_ts - 1", "disagree with their summary"},
      {"UPDATE trace SET name = 'other'", "another trace"},
      {"DELETE FROM chunks WHERE first_id = 1", "should hold 2000"},
      {"UPDATE chunks SET last_ts = last_ts - 1 WHERE first_id = 1", "from id 1 on"},
      {"UPDATE chunks SET origin = origin + 1 WHERE first_id = 1", "from id 1 on"},
      {"DELETE FROM chunk_data WHERE first_id = 1", "damaged"},
      {"INSERT INTO chunk_data VALUES(9999, x'', x'')", "no summary"},
      {"UPDATE chunk_data SET body = substr(body, 1, length(body) - 1) WHERE first_id = 1", "damaged"},
      {"UPDATE chunk_data SET headers = body WHERE first_id = 1", ""},
      {"DELETE FROM types WHERE id = 0", "damaged"},
      {"DELETE FROM stack_parts WHERE id = 1", "frames of a stack"},
      {"UPDATE stack_parts SET frames = x'80' WHERE id = 1", "stack"},
      {"UPDATE stack_links SET last_ts = last_ts - 1", "list of stacks"},
  };
  for (const auto& [sql, cause] : causes) {
    INFO(std::string(sql));
    sqlite::Database(checked.path, sqlite::Database::Access::kReadWrite).execute(sql);
    CHECK(testing::contains(checked.finding(), cause));
  }
  const CheckReport report = check_store(checked.store.folder());
  CHECK(report.damage.empty());
  CHECK(report.traces == 2);
}

TEST_CASE("check: a flipped bit is found on any page") {
  constexpr size_t kPageBytes = 8192;
  const CheckedStore checked;
  std::mt19937 random(1);
  for (size_t page = 0; page < checked.sound.size(); page += kPageBytes) {
    ByteBuffer flipped = checked.sound;
    flipped[page + random() % kPageBytes] ^= static_cast<uint8_t>(1U << random() % 8);
    os::write_file_atomically(checked.path, flipped);
    CAPTURE(page);
    CHECK_FALSE(checked.finding().empty());
  }
}

TEST_CASE("check: a change that a crash cut off is no damage, and is left for the next start to undo") {
  const CheckedStore checked;
  const std::string catalog = checked.store.folder() + "/catalog.db";
  std::map<std::string, ByteBuffer> at_crash;
  {
    sqlite::Database writer(catalog, sqlite::Database::Access::kReadWrite);
    // With so small a cache, pages reach the file before the commit.
    writer.execute(
        "PRAGMA cache_size = 1; BEGIN; UPDATE traces SET name = 'wrong';"
        "INSERT INTO artifacts(name) VALUES(zeroblob(1000000))");
    for (const std::string& file : {catalog, catalog + "-journal"}) at_crash[file] = os::read_file(file, UINT32_MAX);
  }
  for (const auto& [file, content] : at_crash) os::write_file_atomically(file, content);
  const CheckReport report = check_store(checked.store.folder());
  CHECK(report.damage.empty());
  CHECK(report.events == 2 * CheckedStore::kEvents);
  for (const auto& [file, content] : at_crash) CHECK((os::read_file(file, UINT32_MAX) == content));
}

}  // namespace etwlens::storage
