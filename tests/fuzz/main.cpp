// Usage: fuzzer [--target=NAME [--seeds=FOLDER] [libFuzzer's options, folders or files]]
// Without a target it lists them. With --seeds it only writes the target's seeds there.

#include <array>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <span>

#include <fmt/core.h>

#include "tests/fuzz/target.h"

namespace etwlens::fuzz {
namespace {

const Target* chosen_target = nullptr;

// libFuzzer leaves options with two dashes to us.
std::optional<std::string_view> option_value(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return std::nullopt;
}

void write_seeds(const Target& target, std::string_view folder) {
  size_t number = 0;
  for (const ByteBuffer& seed : target.make_seeds()) {
    // A seed that is refused would leave the fuzzer at the door.
    insist([&] { target.run(seed); });
    std::ofstream file(fmt::format("{}/seed-{:03}", folder, number++), std::ios::binary);
    require((file << as_text(seed)).flush().good(), "a seed can be written");
  }
}

void start(std::span<char*> arguments) {
  const std::array targets = {&kEtlTarget,  &kSchemasTarget, &kPtTarget,     &kPeTarget,
                              &kPdbTarget,  &kDumpTarget,    &kHeapTarget,   &kUmdhTarget,
                              &kTextTarget, &kChunkTarget,   &kBundleTarget, &kParametersTarget};
  const std::optional<std::string_view> name = option_value(arguments, "--target=");
  for (const Target* target : targets) {
    if (target->name == name) chosen_target = target;
  }
  if (chosen_target == nullptr) {
    for (const Target* target : targets) fmt::print("{}\n", target->name);
    std::exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  if (const std::optional<std::string_view> folder = option_value(arguments, "--seeds=")) {
    write_seeds(*chosen_target, *folder);
    std::exit(EXIT_SUCCESS);
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  start({*arguments, static_cast<size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  attempt([=] { chosen_target->run({data, size}); });
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace etwlens::fuzz
