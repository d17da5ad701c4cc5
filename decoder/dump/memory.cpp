#include "decoder/dump/memory.h"

#include <algorithm>

namespace etwlens::dump {
namespace {

// Sorts them, and leaves each address in only one. Returns their bytes.
uint64_t remove_overlaps(std::vector<Extent>& extents) {
  std::ranges::stable_sort(extents, {}, &Extent::address);
  uint64_t reached = 0;
  uint64_t total = 0;
  for (Extent& extent : extents) {
    const uint64_t overlap = extent.address < reached ? std::min(extent.size, reached - extent.address) : 0;
    extent = {extent.address + overlap, extent.size - overlap, extent.offset + overlap};
    reached = std::max(reached, extent.address + extent.size);
    total += extent.size;
  }
  std::erase_if(extents, [](const Extent& extent) { return extent.size == 0; });
  return total;
}

const Extent* extent_at(const std::vector<Extent>& extents, uint64_t address) {
  const auto after = std::ranges::upper_bound(extents, address, {}, &Extent::address);
  if (after == extents.begin()) return nullptr;
  const Extent& extent = *(after - 1);
  return address - extent.address < extent.size ? &extent : nullptr;
}

}  // namespace

ByteBuffer Memory::bytes(uint64_t address, size_t count) const {
  ByteBuffer buffer(count);
  buffer.resize(read(address, buffer));
  return buffer;
}

ListedMemory::ListedMemory(const ByteSource& file, std::vector<Extent> extents)
    : file_(file), held_(std::move(extents)) {
  for (Extent& extent : held_) {
    const uint64_t listed = std::min(extent.size, ~extent.address);
    extent.size = std::min(listed, file.size() - std::min(file.size(), extent.offset));
    if (extent.size < listed) cut_off_.push_back({extent.address + extent.size, listed - extent.size});
  }
  held_bytes_ = remove_overlaps(held_);
  cut_off_bytes_ = remove_overlaps(cut_off_);
}

size_t ListedMemory::read(uint64_t address, MutableBytes into) const {
  size_t done = 0;
  while (done < into.size()) {
    const Extent* const extent = extent_at(held_, address + done);
    if (extent == nullptr) break;
    const uint64_t within = address + done - extent->address;
    const size_t wanted = std::min<uint64_t>(into.size() - done, extent->size - within);
    const size_t count = file_.read_at(extent->offset + within, into.subspan(done, wanted));
    done += count;
    if (count < wanted) break;
  }
  return done;
}

Absence ListedMemory::why_absent(uint64_t address) const {
  return extent_at(cut_off_, address) != nullptr ? Absence::kCutOff : Absence::kNotInDump;
}

uint64_t ListedMemory::skip_absent(uint64_t address) const {
  const auto next_in = [address](const std::vector<Extent>& extents) {
    const auto after = std::ranges::upper_bound(extents, address, {}, &Extent::address);
    return after != extents.end() ? after->address : UINT64_MAX;
  };
  const Extent* const cut = extent_at(cut_off_, address);
  const uint64_t next = std::min(next_in(held_), cut != nullptr ? cut->address + cut->size : next_in(cut_off_));
  return next != UINT64_MAX ? next : 0;
}

}  // namespace etwlens::dump
