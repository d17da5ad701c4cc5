#pragma once

#include <vector>

#include "decoder/ipt/code/address_space.h"
#include "decoder/ipt/flow/flow.h"

namespace etwlens::ipt {

using Path = std::vector<uint64_t>;

struct Decoded : PathSink {
  Path path;
  FlowSummary summary;

  void on_blocks(std::span<const Block* const> blocks) override {
    for (const Block* block : blocks) {
      uint64_t address = block->address;
      for (size_t index = 0; index < block->count; address += block->sizes[index++]) path.push_back(address);
    }
  }
};

inline Decoded decode(Bytes trace, BlockCache& cache) {
  Decoded decoded;
  Progress progress;
  decoded.summary = decode_flow(trace, cache, decoded, progress);
  return decoded;
}

inline Decoded decode(Bytes trace, const CodeSource& code) {
  BlockCache cache(code);
  return decode(trace, cache);
}

inline SharedImage flat_image(const ByteBuffer& code) {
  return std::make_shared<CodeImage>(code, CodeImage::Format::kFlat);
}

inline SharedImage pe_image(const ByteBuffer& file) {
  return std::make_shared<CodeImage>(file, CodeImage::Format::kPe);
}

inline AddressSpace flat_code(const ByteBuffer& code, uint64_t base) {
  AddressSpace space;
  space.place("code", flat_image(code), base);
  return space;
}

}  // namespace etwlens::ipt
