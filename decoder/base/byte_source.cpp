#include "decoder/base/byte_source.h"

#include <algorithm>

namespace etwlens {

ByteBuffer ByteSource::read(uint64_t offset, uint64_t count) const {
  ByteBuffer bytes(std::min(count, size() - std::min(offset, size())));
  bytes.resize(read_at(offset, bytes));
  return bytes;
}

size_t MemorySource::read_at(uint64_t offset, MutableBytes into) const {
  if (offset >= bytes_.size()) return 0;
  const size_t count = std::min<size_t>(into.size(), bytes_.size() - offset);
  std::copy_n(bytes_.data() + offset, count, into.data());
  return count;
}

}  // namespace etwlens
