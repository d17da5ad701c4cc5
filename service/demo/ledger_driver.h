#pragma once

#include <optional>
#include <string_view>

#include "decoder/base/bytes.h"
#include "decoder/base/guid.h"

// A made-up driver that totals the items of an order, and refuses a quantity above 10,000.
namespace etwlens::demo::ledger {

constexpr std::string_view kImageName = "ledger.sys";
constexpr std::string_view kPdbName = "ledger.pdb";
constexpr uint64_t kBase = 0xFFFF'F801'5200'0000;
constexpr uint32_t kLinkTime = 0x6955'2000;
constexpr Guid kPdbGuid = "6d616465-2075-7021-6c65-646765722132"_guid;

ByteBuffer image_file();
ByteBuffer pdb_file();

// Items count from 0.
struct Call {
  int items = 1;
  std::optional<int> bad_item;
  std::optional<int> interrupted_item;
  bool is_timed = true;
};

// What the processor records of the call, up to its last instruction.
ByteBuffer record(const Call& call);

}  // namespace etwlens::demo::ledger
