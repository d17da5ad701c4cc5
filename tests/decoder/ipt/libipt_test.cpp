#ifdef ETWLENS_HAVE_LIBIPT

#include <doctest/doctest.h>
#include <intel-pt.h>

#include "tests/decoder/ipt/random_program.h"
#include "tests/support/shared_data.h"

namespace etwlens::ipt {
namespace {

int read_code(uint8_t* buffer, size_t size, const pt_asid* /*space*/, uint64_t address, void* code) {
  const size_t count = static_cast<const AddressSpace*>(code)->read(address, {buffer, size});
  return count == 0 ? -pte_nomap : static_cast<int>(count);
}

// Up to libipt's first error, which for a good trace is its end.
Path path_by_libipt(ByteBuffer trace, AddressSpace code) {
  pt_config config;
  pt_config_init(&config);
  config.begin = trace.data();
  config.end = trace.data() + trace.size();
  const std::unique_ptr<pt_insn_decoder, void (*)(pt_insn_decoder*)> decoder(pt_insn_alloc_decoder(&config),
                                                                             pt_insn_free_decoder);
  pt_image_set_callback(pt_insn_get_image(decoder.get()), read_code, &code);
  Path path;
  for (int status = pt_insn_sync_forward(decoder.get()); status >= 0;) {
    if ((status & pts_event_pending) != 0) {
      pt_event event{};
      status = pt_insn_event(decoder.get(), &event, sizeof(event));
      continue;
    }
    pt_insn instruction{};
    status = pt_insn_next(decoder.get(), &instruction, sizeof(instruction));
    if (instruction.iclass != ptic_error) path.push_back(instruction.ip);
  }
  return path;
}

}  // namespace

TEST_CASE("generated programs decode as libipt decodes them") {
  for (uint32_t seed = 100; seed < 160; ++seed) {
    CAPTURE(seed);
    const RandomRun run = run_random_program(seed, 3000);
    const AddressSpace code = flat_code(run.code, RandomRun::kBase);
    const Path expected = path_by_libipt(run.trace, code);
    REQUIRE(expected.size() == 3000);
    REQUIRE(decode(run.trace, code).path == expected);
  }
}

TEST_CASE("hardware traces decode as libipt decodes them") {
  for (const std::string name : {"pt/dr-tiny", "pt/dr-hello-a", "pt/dr-hello-c"}) {
    const auto trace = testing::shared_data(name + ".pt");
    const auto image = testing::shared_data(name + ".bin");
    if (!trace || !image) return;
    const AddressSpace code = flat_code(*image, 0x401000);
    const Decoded decoded = decode(*trace, code);
    CHECK(decoded.path == path_by_libipt(*trace, code));
    CHECK(decoded.summary.gaps.empty());
  }
}

}  // namespace etwlens::ipt

#endif
