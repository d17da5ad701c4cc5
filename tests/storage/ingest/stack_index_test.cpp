#include "storage/ingest/stack_index.h"

#include <map>
#include <random>

#include <doctest/doctest.h>

namespace etwlens::storage {
namespace {

constexpr StackFingerprintKey kKey = {0x0706050403020100, 0x0F0E0D0C0B0A0908};

StackFingerprint fingerprint_of(const std::vector<uint64_t>& frames) {
  return stack_fingerprint(frames, kKey);
}

TEST_CASE("a stack's fingerprint is what OpenSSL's SipHash-1-3 gives") {
  CHECK(fingerprint_of({kKey[0], kKey[1], 0x1716151413121110}) ==
        StackFingerprint{0xCA92FDBC37F84B9E, 0x4AD0841A06D209CE});
  CHECK(fingerprint_of({0}) != fingerprint_of({0, 0}));
}

TEST_CASE("a stack keeps its part however often the index has overflowed") {
  for (const size_t slots : {size_t{64}, StackIndex::kMaxSlots}) {
    StackIndex index(slots);
    std::map<uint64_t, uint64_t> parts;
    std::mt19937_64 random(1);
    size_t wrong = 0;
    for (int count = 0; count < 10'000; ++count) {
      const uint64_t frame = random() % (1 + random() % 5000);
      const auto [known, is_new] = parts.try_emplace(frame, parts.size() + 1);
      wrong += index.find(fingerprint_of({frame})).value_or(0) == (is_new ? 0 : known->second) ? 0 : 1;
      if (is_new) index.add(fingerprint_of({frame}), known->second);
    }
    CHECK(parts.size() > 2000);
    CHECK(wrong == 0);
    index.clear();
    CHECK_FALSE(index.find(fingerprint_of({parts.begin()->first})));
  }
}

TEST_CASE("an overflow that is merged in many steps keeps every part") {
  constexpr uint64_t kParts = 40'000;
  StackIndex index(16'384);
  for (uint64_t part = 1; part <= kParts; ++part) index.add(fingerprint_of({part}), part);
  uint64_t found = 0;
  for (uint64_t part = 1; part <= 2 * kParts; ++part) found += index.find(fingerprint_of({part})) == part ? 1 : 0;
  CHECK(found == kParts);
}

TEST_CASE("half a fingerprint finds no part, in memory or in the file") {
  StackIndex index(4);
  for (uint64_t part = 1; part <= 10; ++part) index.add({part << 60, UINT64_MAX}, part);
  for (uint64_t part = 10; part >= 1; --part) {
    CHECK_FALSE(index.find({part << 60, 0}));
    CHECK(index.find({part << 60, UINT64_MAX}) == part);
  }
}

}  // namespace
}  // namespace etwlens::storage
