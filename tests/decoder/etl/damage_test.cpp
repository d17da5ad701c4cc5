#include <cstddef>
#include <random>

#include <doctest/doctest.h>

#include "tests/decoder/etl/etl_samples.h"

namespace etwlens::etl::samples {
namespace {

using testing::contains;
using testing::error_from;
using writers::write_etl;

constexpr size_t kBufferSize = 4096;
constexpr size_t kSampleSize = 32;
constexpr size_t kPerBuffer = (kBufferSize - sizeof(BufferHeader)) / kSampleSize;
constexpr size_t kEvents = 8 * kPerBuffer;
constexpr size_t kHead = sizeof(BufferHeader) + sizeof(SystemHeader);
constexpr size_t kTail = kHead + sizeof(LogfileHead) + 16 + kTimeZoneSize;

// The header's buffer and eight full ones.
ByteBuffer sound_file(bool compressed = false) {
  return write_etl(samples(kEvents), {.buffer_size = kBufferSize, .compressed = compressed});
}

template <typename T>
ByteBuffer patched(ByteBuffer file, size_t offset, T value) {
  std::memcpy(&file.at(offset), &value, sizeof(T));
  return file;
}

size_t buffer_start(const ByteBuffer& file, int number) {
  size_t offset = 0;
  for (; number > 0; --number) offset += load<uint32_t>(&file[offset]);
  return offset;
}

TEST_CASE("other files are refused, RlFs by name") {
  CHECK(contains(error_from([] { read_one({'R', 'l', 'F', 's', 0}); }).detail(), "RlFs"));
  CHECK(error_from([] { read_one({}); }).code() == ErrorCode::kUnreadable);
  ByteBuffer file = sound_file();
  file.resize(200);
  CHECK(contains(error_from([&] { read_one(file); }).detail(), "cut short"));
}

TEST_CASE("other compression algorithms are refused by name") {
  for (const auto& [number, name] : {std::pair{2, "LZNT1"}, {4, "XPRESS Huffman"}, {9, "algorithm 9"}}) {
    const ByteBuffer file = patched(sound_file(true), offsetof(BufferHeader, state), number);
    CHECK(contains(error_from([&] { read_one(file); }).detail(), name));
  }
}

TEST_CASE("a cut-off file gives every whole record before the cut") {
  for (const size_t extra : {size_t{0}, size_t{10}, sizeof(BufferHeader) + 5 * kSampleSize + 9}) {
    ByteBuffer file = sound_file();
    file.resize(4 * kBufferSize + extra);
    const Reading reading = read_one(file);
    CHECK(reading.events.size() == 3 * kPerBuffer + (extra > sizeof(BufferHeader) ? 5 : 0));
    CHECK(reading.outcome.buffers_lost == 5);
    CHECK(reading.outcome.warnings.size() == 1);
    CHECK(reading.warns("cut off"));
  }
  ByteBuffer packed = sound_file(true);
  packed.resize(buffer_start(packed, 5) - 40);
  const Reading reading = read_one(packed);
  CHECK(reading.events.size() > 3 * kPerBuffer);
  CHECK(reading.warns("cut off"));
}

TEST_CASE("a file that is still open is read to its end") {
  ByteBuffer file = patched(sound_file(), kHead + offsetof(LogfileHead, end_time), int64_t{0});
  file = patched(file, kHead + offsetof(LogfileHead, buffers_written), 0);
  const Reading reading = read_one(file);
  CHECK(reading.events.size() == kEvents);
  CHECK(reading.warns("still being written"));
  CHECK(reading.outcome.buffers_lost == 0);
}

TEST_CASE("space that was set aside in advance is no damage") {
  ByteBuffer file = sound_file();
  file.resize(file.size() + 20 * kBufferSize);
  CHECK(read_one(file).outcome.warnings.empty());
}

TEST_CASE("reading goes on after a zeroed or damaged buffer") {
  for (const bool compressed : {false, true}) {
    ByteBuffer zeroed = sound_file(compressed);
    const size_t start = buffer_start(zeroed, 3);
    const ByteBuffer oversized = patched(zeroed, start, 3 * uint32_t{kBufferSize});
    std::fill(&zeroed[start], &zeroed[buffer_start(zeroed, 4)], 0);
    for (const ByteBuffer& file : {zeroed, oversized}) {
      const Reading reading = read_one(file);
      CHECK(reading.events.size() == kEvents - kPerBuffer);
      CHECK(reading.outcome.buffers_lost == 1);
      CHECK(reading.warns("Damaged or zeroed"));
    }
  }
}

TEST_CASE("a wrong but likely size in a compressed buffer loses no other buffer") {
  const ByteBuffer sound = sound_file(true);
  const size_t start = buffer_start(sound, 3);
  const Reading reading = read_one(patched(sound, start, load<uint32_t>(&sound[start]) + 100));
  CHECK(reading.events.size() == kEvents);
}

TEST_CASE("a bad record costs only the rest of its buffer") {
  const size_t record = 2 * kBufferSize + sizeof(BufferHeader) + 10 * kSampleSize;
  for (const ByteBuffer& file : {patched(sound_file(), record + offsetof(KernelPrefix, size), uint16_t{0}),
                                 patched(sound_file(), record + offsetof(KernelPrefix, size), uint16_t{60000}),
                                 patched(sound_file(), record + offsetof(KernelPrefix, header_type), uint8_t{0x0D})}) {
    const Reading reading = read_one(file);
    CHECK(reading.events.size() == kEvents - kPerBuffer + 10);
    CHECK(reading.outcome.buffers_lost == 1);
    CHECK(reading.warns("damaged record"));
  }
}

TEST_CASE("an event with damaged extended items keeps its bytes") {
  const auto event = writers::manifest_event({1}, {}, 1, 0, {1, 2}).with_item(ExtendedType::kSid, ByteBuffer(8));
  const size_t item = kBufferSize + sizeof(BufferHeader) + sizeof(EventHeader);
  const Reading reading = read_one(patched(write_etl({event}, {.buffer_size = kBufferSize}), item, uint16_t{0}));
  CHECK(reading.events.at(0).payload.size() == 18);
  CHECK(reading.warns("extended items"));
}

TEST_CASE("an invalid start time or clock rate is replaced, with a warning") {
  const FileTime boot = {134'116'000'000'000'000};
  for (const int64_t start : {int64_t{0}, int64_t{-1}, INT64_MIN, INT64_MAX}) {
    const ByteBuffer file = write_etl(samples(3), {.start_raw = 1, .boot = boot});
    const Reading reading = read_one(patched(file, kTail + offsetof(LogfileTail, start_time), start));
    CHECK(reading.info.start == boot.plus(100));
    CHECK(reading.warns("start time"));
    CHECK(reading.events.size() == 3);
  }
  for (const writers::EtlOptions& options : {writers::EtlOptions{.frequency = 0},
                                             {.frequency = INT64_MAX},
                                             {.clock = ClockType::kCpuCycles, .cpu_mhz = 0}}) {
    const Reading reading = read_one(write_etl({}, options));
    CHECK(reading.info.clocks.at(0).frequency == 10'000'000);
    CHECK(reading.warns("clock rate"));
  }
}

TEST_CASE("a file that expands without measure is refused at once") {
  ByteBuffer file = write_etl(samples(kEvents), {.compressed = true});
  for (const int number : {1, 2}) {
    file = patched(file, buffer_start(file, number) + offsetof(BufferHeader, used), kMaxBufferSize);
  }
  CHECK(error_from([&] { read_one(file); }).code() == ErrorCode::kTooLarge);
}

TEST_CASE("a mutated file is refused, or loses events only with a warning") {
  std::mt19937 random(1);
  for (const bool compressed : {false, true}) {
    const ByteBuffer sound = write_etl(samples(100), {.buffer_size = 1024, .compressed = compressed});
    for (int round = 0; round < 400; ++round) {
      ByteBuffer file = sound;
      const size_t start = buffer_start(file, static_cast<int>(random() % 5));
      const size_t offset = round % 2 == 0 ? start + random() % sizeof(BufferHeader) : random() % file.size();
      file[offset] = static_cast<uint8_t>(random());
      try {
        const Reading reading = read_one(file);
        // Nothing marks a record or a buffer whose size is wrong but could be right.
        CHECK(reading.events.size() >= (reading.outcome.warnings.empty() ? 70 : 40));
      } catch (const Error& error) {
        CHECK(offset < kTail);
      }
    }
  }
}

}  // namespace
}  // namespace etwlens::etl::samples
