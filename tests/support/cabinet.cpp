#include "tests/support/cabinet.h"

#include <algorithm>

#include "decoder/base/byte_writer.h"

namespace etwlens::testing {
namespace {

constexpr size_t kCabinetBlockBytes = 32768;

ByteBuffer framed_block(Bytes content, size_t offset, CabinetMethod method) {
  const Bytes piece = content.subspan(offset, std::min(kCabinetBlockBytes, content.size() - offset));
  const auto size = static_cast<uint16_t>(piece.size());
  ByteWriter frame;
  if (method == CabinetMethod::kMszip) frame.bytes(as_bytes("CK")).u8(1).u16(size).u16(static_cast<uint16_t>(~size));
  if (method == CabinetMethod::kLzx && offset == 0) {
    // From the top: no call translation (1 bit), block type 3, its length (24 bits). Then three repeated offsets.
    const uint32_t bits = 3U << 28 | static_cast<uint32_t>(content.size()) << 4;
    frame.u16(static_cast<uint16_t>(bits >> 16)).u16(static_cast<uint16_t>(bits)).u32(1).u32(1).u32(1);
  }
  frame.bytes(piece);
  return ByteWriter().u32(0).u16(static_cast<uint16_t>(frame.size())).u16(size).bytes(frame.view()).take();
}

}  // namespace

ByteBuffer write_cabinet(Bytes content, CabinetMethod method) {
  constexpr uint32_t kFileListOffset = 44;
  constexpr uint32_t kDataOffset = kFileListOffset + 18;
  const auto blocks = static_cast<uint16_t>(align_up(content.size(), kCabinetBlockBytes) / kCabinetBlockBytes);
  ByteWriter file;
  file.bytes(as_bytes("MSCF")).fill(12).u32(kFileListOffset).u32(0).u8(3).u8(1).u16(1).u16(1).fill(6);
  file.u32(kDataOffset).u16(blocks).u16(static_cast<uint16_t>(method));
  file.u32(static_cast<uint32_t>(content.size())).fill(12).narrow_string("f");
  for (size_t offset = 0; offset < content.size(); offset += kCabinetBlockBytes) {
    file.bytes(framed_block(content, offset, method));
  }
  file.patch(8, static_cast<uint32_t>(file.size()));
  return file.take();
}

}  // namespace etwlens::testing
