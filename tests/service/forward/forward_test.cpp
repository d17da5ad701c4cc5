#include <algorithm>
#include <mutex>
#include <random>
#include <set>

#include <doctest/doctest.h>

#include "api/http/server.h"
#include "service/config/config.h"
#include "service/forward/feeds.h"
#include "service/forward/forwarder.h"
#include "service/forward/pump.h"
#include "service/forward/shard.h"
#include "service/rules/rules.h"
#include "storage/live/recorder.h"
#include "storage/os/file.h"
#include "tests/support/errors.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::forward {
namespace {

using testing::contains;
using testing::error_from;

constexpr Table kNumbers = {"numbers", ""};

// One log, "a", of which a batch is three positions; and perhaps another that cannot be read.
struct MadeUpLog {
  std::set<int64_t> held;
  int64_t newest = 0;
  bool exists = true;
  bool has_damaged_twin = false;
  std::vector<int64_t> batch;

  void grow(int count) {
    while (count-- > 0) held.insert(++newest);
  }
};

class MadeUpFeed final : public Feed {
 public:
  explicit MadeUpFeed(MadeUpLog& log, Kind feed_kind = Kind::kLog) : Feed(kNumbers, feed_kind), log_(log) {}

  Queues queues() override {
    Queues all;
    if (log_.exists) all["a"] = {log_.newest, static_cast<uint64_t>(log_.newest) - log_.held.size()};
    if (log_.has_damaged_twin) all["0"] = {1};
    return all;
  }

  Reach read(const std::string& queue, int64_t after, Rows& rows, Progress&) override {
    if (queue != "a") throw Error(ErrorCode::kUnreadable, "It is damaged.", "Delete it.");
    Reach reach{std::min(after + 3, log_.newest)};
    log_.batch.clear();
    for (int64_t id = after + 1; id <= reach.position; ++id) {
      if (log_.held.contains(id)) {
        rows.add(queue, id, {});
        log_.batch.push_back(id);
      } else {
        ++reach.expired;
      }
    }
    return reach;
  }

 private:
  MadeUpLog& log_;
};

struct PumpRig {
  enum class Health { kUp, kDown, kLosesItsReply };

  void restart(std::unique_ptr<Feed> feed = nullptr) {
    pump.reset();
    file.emplace(folder.file("forward.db"));
    pump.emplace(feed ? std::move(feed) : std::make_unique<MadeUpFeed>(log), *file, "host",
                 [this](const Table&, const Rows&, const Progress&) {
                   if (shard != Health::kDown) stored.insert(log.batch.begin(), log.batch.end());
                   if (shard != Health::kUp) throw Error(ErrorCode::kNotFound, "No reply came.", "Wait.");
                 });
  }

  api::ForwardStatus status() const {
    api::ForwardStatus told;
    pump->describe(told);
    return told;
  }

  api::ForwardedTable drain() {
    while (pump->run_round()) {
    }
    return status().tables.at(0);
  }

  testing::TempFolder folder;
  MadeUpLog log;
  Health shard = Health::kUp;
  std::set<int64_t> stored;
  std::optional<CursorFile> file;
  std::optional<Pump> pump;
};

config::Config forward_config(const std::string& section) {
  return config::parse(as_bytes(R"({"forward": )" + section + "}"), "config.json");
}

TEST_CASE_FIXTURE(PumpRig, "through outages, lost replies and restarts, each row is stored or counted as expired") {
  std::mt19937 random(1);
  restart();
  drain();
  for (int step = 0; step < 400; ++step) {
    log.grow(static_cast<int>(random() % 4));
    if (random() % 3 == 0 && !log.held.empty()) log.held.erase(std::next(log.held.begin(), random() % log.held.size()));
    if (random() % 40 == 0) restart();
    shard = static_cast<Health>(random() % 3);
    pump->run_round();
  }
  shard = Health::kUp;
  const api::ForwardedTable table = drain();
  CHECK(std::ranges::includes(stored, log.held));
  CHECK(table.expired > 0);
  CHECK(table.sent + table.expired == log.newest);
  CHECK(table.sent <= stored.size());
  CHECK(table.backlog == 0);
  CHECK(table.lag == 0);
  CHECK_FALSE(table.is_failing);
  CHECK(status().last_failure->error.detail() == "No reply came.");
}

TEST_CASE_FIXTURE(PumpRig, "what goes with a deleted queue is counted, even across a restart") {
  restart();
  log.grow(2);
  drain();
  shard = Health::kDown;
  log.grow(10);
  CHECK(drain().backlog == 10);
  log.exists = false;
  restart();
  CHECK(drain().expired == 10);
  restart();
  CHECK(drain().expired == 10);
  CHECK(drain().sent == 2);
}

TEST_CASE_FIXTURE(PumpRig, "what had expired before forwarding was turned on is not counted") {
  log.grow(10);
  log.held = {2, 9, 10};
  restart();
  shard = Health::kDown;
  CHECK(drain().backlog == 3);
  shard = Health::kUp;
  log.held.erase(9);
  restart();
  CHECK(drain().expired == 1);
  CHECK(stored == std::set<int64_t>{2, 10});
}

TEST_CASE_FIXTURE(PumpRig, "a queue that cannot be read is named, and holds up no other") {
  log.has_damaged_twin = true;
  log.grow(10);
  restart();
  CHECK(drain().is_failing);
  CHECK(stored.size() == 10);
  CHECK(status().last_failure->error.detail() == "The numbers of 0 cannot be read. It is damaged.");
}

TEST_CASE_FIXTURE(PumpRig, "a trace that cannot be judged is told of, counted and not tried again") {
  log.has_damaged_twin = true;
  restart(std::make_unique<MadeUpFeed>(log, Feed::Kind::kAnalysis));
  CHECK(drain().is_failing);
  const api::ForwardedTable table = drain();
  CHECK_FALSE(table.is_failing);
  CHECK(table.expired == 1);
  CHECK(table.failures == 1);
}

TEST_CASE_FIXTURE(PumpRig, "a recording's events that expire during an outage are counted, and imports are not sent") {
  constexpr Guid kProvider = "11111111-2222-3333-4444-555555555555"_guid;
  constexpr FileTime kStart{134'116'992'000'000'000};
  constexpr int64_t kTicksPerSecond = 10'000'000;
  constexpr int kSeconds = 30;
  const EventType type{.provider = kProvider, .kind = EventKind::kManifest};
  testing::TestStore store;
  store.add({writers::OwnedEvent({.type = type})});
  restart(event_feed(store.store(), {"{11111111-2222-3333-4444-555555555555}"}));
  storage::Recorder recorder(store.store(),
                             {.session = "s",
                              .name = "r",
                              .kind = "live",
                              .retention = {.max_age = 10 * kNanosPerSecond, .min_free_bytes = 0}},
                             {.start = kStart, .pointer_size = 8});
  shard = Health::kDown;
  for (int second = 0; second < kSeconds; ++second) {
    recorder.add({.type = type, .raw_time = second * kTicksPerSecond});
    recorder.commit(kStart.plus(second * kNanosPerSecond));
    pump->run_round();
  }
  shard = Health::kUp;
  const api::ForwardedTable table = drain();
  CHECK(table.sent == store->trace(recorder.trace_id()).events);
  CHECK(table.sent < kSeconds);
  CHECK(table.sent + table.expired == kSeconds);
}

TEST_CASE("a cursor file from a newer etwlens stops forwarding, and nothing else") {
  testing::TestStore store;
  const std::string path = os::join(store.folder(), "forward.db");
  { const CursorFile created(path); }
  sqlite::Database(path, sqlite::Database::Access::kReadWrite).execute("PRAGMA user_version = 99");
  const api::ForwardStatus status =
      Forwarder(Settings{.shards = {"http://127.0.0.1:1"}}, store.store(), nullptr).status();
  CHECK(status.is_failing());
  CHECK(contains(status.last_failure->error.detail(), "format version 99"));
}

TEST_CASE_FIXTURE(PumpRig,
                  "the firings of a rules.db that was replaced or restored while forwarding was off are sent") {
  testing::TestStore store;
  const std::string path = os::join(store.folder(), "rules.db");
  const auto fire = [&store](size_t count) {
    std::vector<rules::CausedFiring> firings(count);
    rules::RuleBook(store.folder()).save({.name = "r", .disabled_reason = "It is made up."}, firings);
  };
  const auto forward_all = [&] {
    const rules::Rules rules(store.store(), {}, {});
    restart(firing_feed(rules));
    const api::ForwardedTable table = drain();
    pump.reset();
    return std::pair(table.sent, table.expired);
  };
  fire(2);
  const ByteBuffer backup = os::read_file(path, 1 << 20);
  fire(1);
  CHECK(forward_all() == std::pair<uint64_t, uint64_t>(3, 0));

  os::write_file_atomically(path, backup);
  fire(4);
  CHECK(forward_all() == std::pair<uint64_t, uint64_t>(7, 0));

  os::remove(path);
  fire(10);
  CHECK(forward_all() == std::pair<uint64_t, uint64_t>(17, 0));
}

// A made-up server, which notes what it is asked.
struct ShardRig {
  Error failure() {
    return error_from([this] { insert(); });
  }
  void insert() { shard.insert(kNumbers, Rows("host"), Progress()); }
  // For each request since the last call, whether it asked to wait for storage.
  std::vector<bool> waits() {
    const std::lock_guard lock(mutex);
    return std::exchange(asked_to_wait, {});
  }
  void answer(http::Response response, bool knows_setting = true) {
    const std::lock_guard lock(mutex);
    reply = std::move(response);
    is_current = knows_setting;
  }

  void take(http::Exchange& exchange) {
    const std::lock_guard lock(mutex);
    const bool waits = contains(exchange.head().target, "wait_for_async_insert=1&");
    asked_to_wait.push_back(waits);
    if (contains(exchange.head().target, "secret") || exchange.head().headers.get("X-ClickHouse-Key") != "secret") {
      exchange.reply({.status = 403, .body = "The password is not in its header alone."});
    } else if (waits && !is_current) {
      exchange.reply({.status = 404, .body = "Code: 115, e.displayText() = DB::Exception: Unknown setting"});
    } else {
      exchange.reply(reply);
    }
  }

  std::mutex mutex;
  http::Response reply;
  bool is_current = true;
  std::vector<bool> asked_to_wait;
  http::Server server{{}, [this](const std::shared_ptr<http::Exchange>& exchange) { take(*exchange); }};
  Settings settings{.shards = {"http://127.0.0.1:" + std::to_string(server.port())}, .password = "secret"};
  Shard shard{settings};
};

TEST_CASE_FIXTURE(ShardRig, "credentials go in headers, and a 200 that says anything is a failure") {
  answer({.body = "Sign in, secret"});
  CHECK(failure().detail().ends_with("It answered 200: Sign in, ***"));
  answer({.body = "\r\n__exception__\r\nabcd\r\nCode: 252. Too many parts\r\n26 abcd\r\n__exception__\r\n"});
  CHECK(failure().detail().ends_with("It answered 200: Code: 252. Too many parts"));
  http::Response silent;
  silent.headers.set("X-ClickHouse-Exception-Code", "241");
  answer(silent);
  CHECK(failure().detail().ends_with("It answered 200: Code: 241"));
}

TEST_CASE_FIXTURE(ShardRig, "a server that buffers inserts is asked to wait for storage, also after an upgrade") {
  answer({}, false);
  insert();
  insert();
  CHECK(waits() == std::vector{true, false, false});
  answer({.status = 503, .body = "It is restarting."});
  failure();
  answer({});
  insert();
  insert();
  CHECK(waits() == std::vector{false, true, true, true});
}

TEST_CASE("forwarding is off unless it is configured, and its description has no password") {
  CHECK_FALSE(config::parse(as_bytes("{}"), "config.json").forwarding);
  const config::Config given = forward_config(
      R"({"shards": ["http://a.invalid", "https://b.invalid:8443/"], "host": "web-1", "password": "secret",
          "events": "Process/Start", "interval": "2s", "interrupts_over": "1ms"})");
  const Settings settings = config::to_settings(given, "data").forwarding.value();
  CHECK(settings.events == std::vector<std::string>{"Process/Start"});
  CHECK(settings.interval == 2 * kNanosPerSecond);
  CHECK(settings.interrupts_over == 1'000'000);
  CHECK(contains(config::describe(given), "forward: as web-1 to " + shard_of_host(settings)));
  CHECK_FALSE(contains(config::describe(given), "secret"));
}

TEST_CASE("a faulty forward setting is named, and no password is quoted") {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {R"("http://bob:secret@a.invalid")", "a list of addresses"},
      {R"({"shards": []})", "a list of addresses"},
      {R"({"shards": [["http://bob:secret@a.invalid"]]})", "a list of addresses"},
      {R"({"shards": ["http://bob:secret@a.invalid"]})", "forward.shards[0] has credentials"},
      {R"({"shards": ["http://a.invalid/?password=secret"]})", "forward.shards[0] has credentials"},
      {R"({"shards": ["http://a.invalid", "b.invalid:8123"]})", "forward.shards[1] is not a web address"},
      {R"({"shards": "http://a.invalid", "password": ["secret"]})", "forward.password is not a text"},
      {R"({"shards": "http://a.invalid", "pasword": "secret"})", "forward.pasword"},
      {R"({"shards": "http://a.invalid", "host": " "})", "forward.host"},
      {R"({"shards": "http://a.invalid", "host": "a", "interval": "1ms"})", "forward.interval"}};
  for (const auto& fault : faults) {
    const Error error = error_from([&] { forward_config(fault.first); });
    CAPTURE(error.detail());
    CHECK(contains(error.detail(), fault.second));
    CHECK_FALSE(contains(error.detail() + error.remedy(), "secret"));
  }
}

}  // namespace
}  // namespace etwlens::forward
