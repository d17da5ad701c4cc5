#include "decoder/events/extended_items.h"

#include <algorithm>

#include "decoder/base/byte_writer.h"

namespace etwlens {
namespace {

// u16 item size, u16 type, u16 linkage, u16 data size.
constexpr size_t kHeadSize = 8;
constexpr size_t kLinkageOffset = 4;
constexpr uint8_t kAnotherFollows = 1;

}  // namespace

std::optional<ExtendedItem> ExtendedItemReader::next() {
  const Bytes rest = chain_.subspan(offset_);
  if (ended_ || rest.size() < kHeadSize) return std::nullopt;
  const size_t item_size = load<uint16_t>(rest.data());
  const size_t data_size = load<uint16_t>(&rest[6]);
  if (kHeadSize + data_size > std::min(item_size, rest.size())) return std::nullopt;
  offset_ += std::min(item_size, rest.size());
  ended_ = (rest[kLinkageOffset] & kAnotherFollows) == 0;
  return ExtendedItem{load<ExtendedType>(&rest[2]), rest.subspan(kHeadSize, data_size)};
}

std::optional<Bytes> find_extended_item(Bytes chain, ExtendedType type) {
  ExtendedItemReader items(chain);
  while (const std::optional<ExtendedItem> item = items.next()) {
    if (item->type == type) return item->data;
  }
  return std::nullopt;
}

void append_extended_item(ByteBuffer& chain, ExtendedType type, Bytes data) {
  ExtendedItemReader items(chain);
  for (size_t start = 0; items.next(); start = items.size()) chain[start + kLinkageOffset] |= kAnotherFollows;
  ByteWriter item;
  item.u16(static_cast<uint16_t>(align_up(kHeadSize + data.size(), 8))).write(type).u16(0);
  item.u16(static_cast<uint16_t>(data.size())).bytes(data).align(8);
  chain.insert(chain.end(), item.view().begin(), item.view().end());
}

}  // namespace etwlens
