#include "decoder/pe/pe_file.h"

#include <algorithm>
#include <random>

#include <doctest/doctest.h>

#include "decoder/writers/pe_writer.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::pe {
namespace {

writers::PeSpec driver() {
  return {.code = {0x90, 0xC3},
          .preferred_base = 0x10000,
          .timestamp = 0x0ABCDEF1,
          .pdb = R"(C:\build\driver.pdb)",
          .pdb_guid = "01234567-89ab-cdef-0123-456789abcdef"_guid,
          .pdb_age = 0x1A};
}

}  // namespace

TEST_CASE("an image of either width gives its keys and its code") {
  for (const bool is_64_bit : {true, false}) {
    writers::PeSpec spec = driver();
    spec.is_64_bit = is_64_bit;
    const ByteBuffer file = writers::write_pe(spec);
    const PeFile image(file);
    CHECK(image.is_64_bit() == is_64_bit);
    CHECK(image.preferred_base() == 0x10000);
    CHECK(image.identity().key == "0ABCDEF13000");
    CHECK(image.identity().pdb == "driver.pdb");
    CHECK(image.identity().pdb_key == "0123456789ABCDEF0123456789ABCDEF1A");
    CHECK(std::ranges::equal(image.at_rva(writers::PeSpec::kCodeRva), spec.code));
    CHECK(image.at_rva(writers::PeSpec::kCodeRva + 2).empty());
  }
}

TEST_CASE("an image without a debug record names no PDB") {
  const ByteBuffer file = writers::write_pe({.code = {0xC3}});
  CHECK(PeFile(file).identity().pdb_key.empty());
}

TEST_CASE("a linker's image has the keys of its symbol store") {
  const auto file = testing::shared_data("ipt/symbols/ntoskrnl.exe/08FAC1777000/ntoskrnl.exe");
  if (!file) return;
  const Identity identity = PeFile(*file).identity();
  CHECK(identity.key == "08FAC1777000");
  CHECK(identity.size == 0x7000);
  CHECK(identity.pdb == "ntkrnlmp.pdb");
  CHECK(identity.pdb_key == "A262CC02BC235BF84C4C44205044422E1");
}

TEST_CASE("text that starts with MZ is no image, and a cut image says so") {
  CHECK_FALSE(looks_like_pe(as_bytes("MZ" + std::string(100, 'x'))));
  ByteBuffer file = writers::write_pe(driver());
  file.resize(0x201);
  CHECK(looks_like_pe(file));
  CHECK(testing::contains(testing::error_from([&] { PeFile{file}.identity(); }).detail(), "cut short"));
}

TEST_CASE("a mutated image is read within its bounds or refused") {
  std::mt19937 random(5);
  for (int round = 0; round < 2000; ++round) {
    ByteBuffer file = writers::write_pe(driver());
    for (int change = 0; change < 8; ++change) file[random() % file.size()] = static_cast<uint8_t>(random());
    try {
      const PeFile image(file);
      REQUIRE(image.identity().size == image.size_of_image());
      for (const Section& section : image.sections()) REQUIRE(section.bytes.size() <= file.size());
    } catch (const Error& error) {
      REQUIRE(error.code() == ErrorCode::kUnreadable);
    }
  }
}

}  // namespace etwlens::pe
