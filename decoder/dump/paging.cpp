#include "decoder/dump/paging.h"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace etwlens::dump {
namespace {

constexpr uint64_t kUserEnd = 0x0000'8000'0000'0000;
// Enough for 500 GB in small pages.
constexpr size_t kMaxWalkedTables = 1 << 18;

bool leads_on(uint64_t entry) {
  return (entry & page_table::kPresent) != 0 ||
         (entry & (page_table::kTransition | page_table::kPrototype)) == page_table::kTransition;
}

bool is_page(uint64_t entry, unsigned shift) {
  constexpr uint64_t kLargePage = page_table::kPresent | page_table::kLarge;
  return shift == page_table::kPageShift || (shift != page_table::kTopShift && (entry & kLargePage) == kLargePage);
}

uint64_t page_of(uint64_t entry, unsigned shift) {
  return (entry & page_table::kFrameMask) >> shift << shift;
}

class KernelPageWalk {
 public:
  KernelPageWalk(const Memory& physical, const PagedMemory::PageVisitor& visit) : physical_(physical), visit_(visit) {}

  // Returns whether to go on.
  bool walk(uint64_t table, unsigned shift, uint64_t base, size_t first) {
    // The top table is also one of its own entries.
    if (!seen_.insert(table).second) return true;
    if (seen_.size() > kMaxWalkedTables) return false;
    const auto entries = physical_.value<std::array<uint64_t, page_table::kEntries>>(table);
    for (size_t index = first; entries && index < entries->size(); ++index) {
      const uint64_t entry = (*entries)[index];
      if (leads_on(entry) && !follow(entry, shift, base | uint64_t{index} << shift)) return false;
    }
    return true;
  }

 private:
  bool follow(uint64_t entry, unsigned shift, uint64_t address) {
    if (!is_page(entry, shift)) return walk(entry & page_table::kFrameMask, shift - page_table::kLevelBits, address, 0);
    for (uint64_t offset = 0; offset >> shift == 0; offset += kPageSize) {
      if (!visit_(address + offset, page_of(entry, shift) + offset)) return false;
    }
    return true;
  }

  const Memory& physical_;
  const PagedMemory::PageVisitor& visit_;
  std::unordered_set<uint64_t> seen_;
};

}  // namespace

size_t PagedMemory::read(uint64_t address, MutableBytes into) const {
  const size_t size = std::min<uint64_t>(into.size(), ~address);
  size_t done = 0;
  while (done < size) {
    const Mapping mapping = mapping_at(address + done);
    if (!mapping.physical_address) break;
    const uint64_t within = address + done - mapping.address;
    const size_t wanted = std::min<uint64_t>(size - done, mapping.size - within);
    const size_t count = physical_->read(*mapping.physical_address + within, into.subspan(done, wanted));
    done += count;
    if (count < wanted) break;
  }
  return done;
}

Absence PagedMemory::why_absent(uint64_t address) const {
  const Mapping mapping = mapping_at(address);
  if (!mapping.physical_address) return mapping.absence;
  return physical_->why_absent(*mapping.physical_address + (address - mapping.address));
}

uint64_t PagedMemory::skip_absent(uint64_t address) const {
  const Mapping mapping = mapping_at(address);
  return mapping.physical_address ? (address | (kPageSize - 1)) + 1 : mapping.address + mapping.size;
}

void PagedMemory::for_each_kernel_page(const PageVisitor& visit) const {
  KernelPageWalk(*physical_, visit)
      .walk(root_, page_table::kTopShift, page_table::kKernelStart, page_table::kEntries / 2);
}

PagedMemory::Mapping PagedMemory::mapping_at(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  if (address - last_.address >= last_.size) last_ = walk_to(address);
  return last_;
}

PagedMemory::Mapping PagedMemory::walk_to(uint64_t address) const {
  if (address >= kUserEnd && address < page_table::kKernelStart) return {kUserEnd, page_table::kKernelStart - kUserEnd};
  uint64_t table = root_;
  for (unsigned shift = page_table::kTopShift;; shift -= page_table::kLevelBits) {
    Mapping mapping{address >> shift << shift, uint64_t{1} << shift};
    const uint64_t place = table + (address >> shift) % page_table::kEntries * sizeof(uint64_t);
    const std::optional<uint64_t> entry = physical_->value<uint64_t>(place);
    if (!entry) mapping.absence = physical_->why_absent(place);
    if (!entry || !leads_on(*entry)) return mapping;
    if (is_page(*entry, shift)) {
      mapping.physical_address = page_of(*entry, shift);
      return mapping;
    }
    table = *entry & page_table::kFrameMask;
  }
}

}  // namespace etwlens::dump
