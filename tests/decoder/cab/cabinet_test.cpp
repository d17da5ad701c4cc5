#include "decoder/cab/cabinet.h"

#include <random>

#include <doctest/doctest.h>

#include "decoder/pdb/identity.h"
#include "tests/support/cabinet.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::cab {
namespace {

using testing::CabinetMethod;
using testing::error_from;
using testing::write_cabinet;

ByteBuffer unpacked(Bytes cabinet, uint64_t limit = 1 << 20) {
  ByteBuffer content;
  const auto append = [&content](Bytes piece) { content.insert(content.end(), piece.begin(), piece.end()); };
  Progress progress;
  expand_first_file(MemorySource(cabinet), limit, append, progress);
  return content;
}

ByteBuffer noise(size_t size) {
  std::mt19937 random(7);
  ByteBuffer bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return bytes;
}

TEST_CASE("a cabinet of several blocks is expanded, stored, MSZIP or LZX, unless it is cut off or too large") {
  const ByteBuffer content = noise(70'000);
  for (const CabinetMethod method : {CabinetMethod::kStored, CabinetMethod::kMszip, CabinetMethod::kLzx}) {
    const ByteBuffer cabinet = write_cabinet(content, method);
    CHECK(looks_like_cabinet(cabinet));
    CHECK(unpacked(cabinet) == content);
    CHECK(error_from([&] { unpacked(Bytes(cabinet).first(50'000)); }).code() == ErrorCode::kUnreadable);
    CHECK(error_from([&] { unpacked(cabinet, 69'999); }).code() == ErrorCode::kTooLarge);
  }
}

TEST_CASE("what a cabinet's sink throws reaches the caller") {
  const ByteBuffer cabinet = write_cabinet(noise(100), CabinetMethod::kMszip);
  const auto refuse = [](Bytes) { throw Error(ErrorCode::kDiskFull, "Full.", "Make room."); };
  Progress progress;
  CHECK(error_from([&] { expand_first_file(MemorySource(cabinet), 100, refuse, progress); }).detail() == "Full.");
}

TEST_CASE("a mutated cabinet gives at most the limit, or an error") {
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    ByteBuffer cabinet = write_cabinet(noise(200), round % 2 == 0 ? CabinetMethod::kMszip : CabinetMethod::kLzx);
    for (int change = 0; change < 3; ++change) cabinet[random() % 100] = static_cast<uint8_t>(random());
    try {
      CHECK(unpacked(cabinet, 1000).size() <= 1000);
    } catch (const Error& error) {
      CHECK_FALSE(error.remedy().empty());
    }
  }
}

TEST_CASE("a real compressed PDB has the key of its folder") {
  const std::string key = "A62592418D7807494C4C44205044422E1";
  const auto cabinet = testing::shared_data("symbols/store/ShowSSEConfig.pdb/" + key + "/ShowSSEConfig.pd_");
  if (cabinet) CHECK(pdb::read_identity(MemorySource(unpacked(*cabinet))).key == key);
}

}  // namespace
}  // namespace etwlens::cab
