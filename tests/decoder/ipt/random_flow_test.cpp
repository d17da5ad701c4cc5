#include <algorithm>
#include <random>

#include <doctest/doctest.h>

#include "tests/decoder/ipt/random_program.h"

namespace etwlens::ipt {
namespace {

constexpr uint64_t kRunBase = RandomRun::kBase;

// Whether the stretches between the gaps are stretches of `truth`, in its order.
bool invents_nothing(const Decoded& decoded, const Path& truth) {
  std::vector<uint64_t> ends;
  ends.reserve(decoded.summary.gaps.size() + 1);
  for (const Gap& gap : decoded.summary.gaps) ends.push_back(gap.instruction);
  ends.push_back(decoded.path.size());
  std::span<const uint64_t> rest = truth;
  uint64_t start = 0;
  for (const uint64_t end : ends) {
    const auto found = std::ranges::search(rest, std::span(decoded.path).subspan(start, end - start));
    if (found.size() != end - start) return false;
    rest = {found.end(), rest.end()};
    start = end;
  }
  return true;
}

}  // namespace

TEST_CASE("generated programs decode to the path that they took") {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const RandomRun run = run_random_program(seed, seed == 0 ? 50'000 : 3000);
    const Decoded decoded = decode(run.trace, flat_code(run.code, kRunBase));
    REQUIRE(decoded.path == run.path);
    REQUIRE(decoded.summary.gaps.empty());
  }
}

TEST_CASE("a trace cut anywhere gives the start of its path") {
  const RandomRun run = run_random_program(1, 600);
  const AddressSpace code = flat_code(run.code, kRunBase);
  BlockCache cache(code);
  for (size_t size = 16; size < run.trace.size(); ++size) {
    const Decoded decoded = decode(Bytes(run.trace).first(size), cache);
    REQUIRE(std::ranges::equal(decoded.path, std::span(run.path).first(decoded.path.size())));
    REQUIRE(decoded.summary.gaps.empty());
  }
}

TEST_CASE("with part of the code missing, nothing is invented and much is recovered") {
  size_t recovered = 0;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    RandomRun run = run_random_program(seed, 3000);
    run.code.resize(run.code.size() * 15 / 16);
    const Decoded decoded = decode(run.trace, flat_code(run.code, kRunBase));
    REQUIRE(invents_nothing(decoded, run.path));
    REQUIRE(decoded.summary.returns_failed == 0);
    recovered += decoded.path.size();
  }
  CHECK(recovered > 40 * 3000 * 3 / 4);
}

TEST_CASE("mutated traces and code end in bounded time, alike cold and warm") {
  std::mt19937 random(11);
  const RandomRun original = run_random_program(2, 1000);
  for (int round = 0; round < 300; ++round) {
    RandomRun run = original;
    ByteBuffer& victim = round % 2 == 0 ? run.trace : run.code;
    for (int change = 0; change <= round % 20; ++change)
      victim[random() % victim.size()] = static_cast<uint8_t>(random());
    const AddressSpace code = flat_code(run.code, kRunBase);
    BlockCache cache(code);
    const Decoded cold = decode(run.trace, cache);
    REQUIRE(cold.summary.instructions == cold.path.size());
    REQUIRE(decode(run.trace, cache).path == cold.path);
  }
}

}  // namespace etwlens::ipt
