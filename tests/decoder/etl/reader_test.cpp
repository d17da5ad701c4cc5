#include <random>

#include <doctest/doctest.h>

#include "decoder/events/providers.h"
#include "decoder/writers/xpress_compressor.h"
#include "tests/decoder/etl/etl_samples.h"

namespace etwlens::etl::samples {
namespace {

using testing::contains;
using testing::error_from;
using writers::EtlOptions;
using writers::HeaderKind;
using writers::OwnedEvent;
using writers::write_etl;

constexpr Guid kProvider = "11111111-2222-3333-4444-555555555555"_guid;
constexpr FileTime kBoot = {134'116'000'000'000'000};

// Part noise and part repetition, so that it compresses with matches of all lengths.
ByteBuffer random_bytes(std::mt19937& random, size_t size) {
  ByteBuffer bytes;
  while (bytes.size() < size) {
    bytes.push_back(static_cast<uint8_t>(random()));
    const size_t distance = 1 + random() % std::min<size_t>(bytes.size(), random() % 2 == 0 ? 40 : 9000);
    const size_t length = random() % 4 == 0 ? random() % (size_t{1} << random() % 11) : 0;
    for (size_t index = 0; index < length; ++index) bytes.push_back(bytes[bytes.size() - distance]);
  }
  bytes.resize(size);
  return bytes;
}

std::pair<OwnedEvent, HeaderKind> random_event(std::mt19937& random, int64_t time, size_t max_payload) {
  const writers::At at{time, static_cast<uint16_t>(random() % 3 * 150), static_cast<uint8_t>(4 + random() % 2 * 4)};
  const ByteBuffer payload = random_bytes(random, random() % max_payload);
  OwnedEvent kernel = classic_event(at, providers::kByKernelGroup[1 + random() % 31], 9, 2, payload);
  if (random() % 3 == 0) kernel = kernel.with_item(ExtendedType::kPebsIndex, random_bytes(random, 8));
  if (random() % 3 == 0)
    kernel = kernel.with_item(ExtendedType::kPmcCounters, random_bytes(random, 8 + random() % 7 * 8));
  OwnedEvent classic = classic_event(at, kProvider, 1, 300, payload).written_by(8, 12);
  classic.processor_time = random();
  const EventType type{kProvider, 0xF0, 7, 1, 3, 0x10, 2, 1, 4, 16, 8, EventKind::kManifest};
  OwnedEvent manifest = OwnedEvent(at, type, payload).written_by(8, 12);
  manifest.activity = kProvider;
  const uint16_t options = at.pointer_size == 4 ? 0x6B : 0xAB;
  const OwnedEvent message(at, {.provider = kProvider, .id = 10, .flags = options, .kind = EventKind::kWpp}, payload);
  switch (random() % 8) {
    case 0: return {kernel, HeaderKind::kPerfInfo};
    case 1: return {kernel.written_by(8, 12), HeaderKind::kCompact};
    case 2: return {kernel.written_by(8, 12), HeaderKind::kSystem};
    case 3: return {classic, HeaderKind::kFull};
    case 4: return {classic.with_item(ExtendedType::kInstance, random_bytes(random, 24)), HeaderKind::kFull};
    case 5: return {manifest, {}};
    case 6:
      return {manifest.with_item(ExtendedType::kSid, ByteBuffer(13, 1)).with_item(ExtendedType::kStack64, {}), {}};
    default: return {message.written_by(8, 12).with_item(ExtendedType::kWppSequence, random_bytes(random, 4)), {}};
  }
}

void check_round_trip(std::mt19937& random, const EtlOptions& options, int count, size_t max_payload) {
  ByteBuffer file;
  writers::EtlWriter writer(options, writers::into_memory(file));
  Events written;
  for (int time = 1; time <= count; ++time) {
    const auto [event, kind] = random_event(random, time, max_payload);
    writer.write(event, kind);
    written.push_back(event);
  }
  writer.finish();
  const Reading reading = read_one(file);
  CHECK(looks_like_etl(file));
  CHECK(reading.headers.size() == 1);
  CHECK(are_same(reading.events, written));
  CHECK(reading.info.pointer_size == options.pointer_size);
  CHECK(reading.outcome.warnings.empty());
}

TEST_CASE("every header kind of both widths reads back whole, merged by time") {
  std::mt19937 random(1);
  check_round_trip(random, {.buffer_size = 4096}, 600, 100);
  check_round_trip(random, {.pointer_size = 4, .buffer_size = 4096, .compressed = true}, 600, 100);
}

TEST_CASE("buffers larger than the reader's window read back whole") {
  std::mt19937 random(2);
  check_round_trip(random, {.buffer_size = 1 << 20}, 30, 65400);
  check_round_trip(random, {.buffer_size = 1 << 20, .compressed = true}, 40, 65400);
  check_round_trip(random, {.buffer_size = 1 << 20, .compressed = true}, 2000, 300);
}

TEST_CASE("XPRESS expands alike in pieces of any size") {
  std::mt19937 random(3);
  for (int round = 0; round < 40; ++round) {
    const ByteBuffer plain = round == 0 ? ByteBuffer(200'000, 7) : random_bytes(random, random() % 20'000);
    const ByteBuffer packed = writers::compress_xpress(plain);
    const MemorySource source(packed);
    XpressStream stream(source);
    stream.open(0, packed.size());
    ByteBuffer window(plain.size() + 1 + XpressStream::kSlack);
    for (size_t at = 0; at < plain.size();) {
      const size_t to = std::min<size_t>(plain.size(), at + 1 + random() % 300);
      REQUIRE(stream.expand(window.data(), std::exchange(at, to), to) == to);
    }
    CHECK(stream.expand(window.data(), plain.size(), plain.size() + 1) == plain.size());
    CHECK(std::equal(plain.begin(), plain.end(), window.begin()));
  }
}

TEST_CASE("XPRESS stops at a match that reaches before the start") {
  const ByteBuffer packed = {0, 0, 0, 0x40, 'a', 0x08, 0};
  const MemorySource source(packed);
  XpressStream stream(source);
  stream.open(0, packed.size());
  ByteBuffer window(100);
  CHECK(stream.expand(window.data(), 0, 4) == 1);
}

TEST_CASE("an image load is stored in the process group, and reported under the image class") {
  const ByteBuffer file =
      write_etl({image(writers::Life::kStart, {1}, {.pid = 8, .path = "a.dll"})}, {.buffer_size = 4096});
  CHECK(load<uint16_t>(&file[4096 + sizeof(BufferHeader) + 6]) == 0x030A);
  CHECK(read_one(file).events.at(0).type.provider == providers::kImage);
}

TEST_CASE("an unknown kernel group keeps its number") {
  const Events events = {OwnedEvent({1}, {.task = 0x42, .opcode = 3}, {1, 2, 3})};
  CHECK(are_same(read_one(write_etl(events)).events, events));
}

TEST_CASE("a WPP message without a time takes that of the record before it") {
  const EventType type{.id = 5, .flags = MessageHeader::kComponent, .kind = EventKind::kWpp};
  const OwnedEvent message = OwnedEvent({900}, type, {1}).with_item(ExtendedType::kWppComponent, ByteBuffer(4, 9));
  const OwnedEvent read = read_one(write_etl({writers::sample({70}, 1, 2), message})).events.at(1);
  CHECK(read.raw_time == 70);
  CHECK(as_text(read.extended) == as_text(message.extended));
}

TEST_CASE("each clock type gives the time since the start") {
  const auto nanos_at = [](int64_t ticks, EtlOptions options) {
    options.start_raw = 5000;
    return read_one(write_etl({}, options)).info.clocks.at(0).to_nanos(5000 + ticks);
  };
  CHECK(nanos_at(1'818'300, {.frequency = 1'818'300}) == kNanosPerSecond);
  CHECK(nanos_at(10'000'000, {.clock = ClockType::kSystemTime, .frequency = 123}) == kNanosPerSecond);
  CHECK(nanos_at(2'500'000'000, {.clock = ClockType::kCpuCycles, .cpu_mhz = 2500}) == kNanosPerSecond);
}

TEST_CASE("a wrapped circular log gives its newest events in order") {
  const Events events = samples(3000);
  const Reading reading = read_one(write_etl(events, {.buffer_size = 4096, .circular_buffers = 7}));
  CHECK(reading.warns("wrapped"));
  CHECK(reading.outcome.buffers_lost == 0);
  CHECK(std::is_sorted(reading.events.begin(), reading.events.end(),
                       [](const Event& a, const Event& b) { return a.raw_time < b.raw_time; }));
  CHECK(are_same({reading.events.end() - 500, reading.events.end()}, {events.end() - 500, events.end()}));
  CHECK(read_one(write_etl(events, {.buffer_size = 4096, .circular_buffers = 70})).outcome.warnings.empty());
}

TEST_CASE("files of one boot share a clock that starts with the earliest") {
  const EtlOptions early{.start_raw = 1000, .boot = kBoot, .events_lost = 2};
  const EtlOptions late{.start = early.start.plus(7000), .start_raw = 1050, .boot = kBoot, .events_lost = 3};
  const Events events = {writers::sample({1060}, 1, 1), writers::sample({1070}, 2, 2), writers::sample({1080}, 3, 3)};
  const Reading reading = read_all({write_etl({events[1]}, late), write_etl({events[0], events[2]}, early)});
  CHECK(reading.info.start == early.start);
  CHECK(reading.info.clocks == std::vector<Clock>{{10'000'000, 1000, 0}});
  CHECK(are_same(reading.events, events));
  CHECK(reading.headers.size() == 2);
  CHECK(reading.outcome.events_lost == 5);
}

TEST_CASE("files with different clocks are merged by their dates") {
  const EtlOptions counter{.boot = kBoot};
  const EtlOptions cycles{
      .start = counter.start.plus(1000), .clock = ClockType::kCpuCycles, .cpu_mhz = 1000, .boot = kBoot};
  const Reading reading = read_all({write_etl({writers::sample({10}, 1, 1), writers::sample({20}, 1, 1)}, counter),
                                    write_etl({writers::sample({500}, 2, 2)}, cycles)});
  std::vector<Nanos> times;
  for (const Event& event : reading.events)
    times.push_back(reading.info.clocks.at(event.clock).to_nanos(event.raw_time));
  CHECK(times == std::vector<Nanos>{1000, 1500, 2000});
}

TEST_CASE("files of different boots or machines are refused by name") {
  const ByteBuffer first = write_etl({}, {.boot = kBoot});
  const Nanos day = 86'400 * kNanosPerSecond;
  for (const EtlOptions& other :
       {EtlOptions{.start = EtlOptions().start.plus(day), .boot = kBoot.plus(day), .relogged = true},
        EtlOptions{.boot = kBoot, .os_build = 19041}, EtlOptions{.cpus = 64}}) {
    const std::string detail = error_from([&] { read_all({first, write_etl({}, other)}); }).detail();
    CHECK(contains(detail, "0.etl (build 26100"));
    CHECK(contains(detail, "and 1.etl"));
  }
  CHECK(read_all({first, write_etl({}, {.os_build = 19041, .cpus = 1, .relogged = true})}).headers.size() == 2);
  CHECK(contains(error_from([&] { read_all({first, ByteBuffer(500)}); }).detail(), "1.etl: "));
}

TEST_CASE("progress rises to the size of the files") {
  const ByteBuffer file = write_etl(samples(1000), {.buffer_size = 4096});
  const MemorySource source(file);
  Reader reader({{"a.etl", &source}});
  CHECK(reader.bytes_done() < file.size() / 2);
  while (reader.next() != nullptr) {
  }
  CHECK(reader.next() == nullptr);
  CHECK(reader.bytes_done() == file.size());
  CHECK(reader.bytes_total() == file.size());
}

}  // namespace
}  // namespace etwlens::etl::samples
