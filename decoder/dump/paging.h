#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "decoder/dump/memory.h"

namespace etwlens::dump {

// The four levels of x64 page tables.
namespace page_table {
constexpr size_t kEntries = 512;
constexpr unsigned kTopShift = 39;
constexpr unsigned kLevelBits = 9;
constexpr unsigned kPageShift = 12;
constexpr uint64_t kPresent = 1;
constexpr uint64_t kLarge = 1 << 7;
constexpr uint64_t kPrototype = 1 << 10;
constexpr uint64_t kTransition = 1 << 11;  // taken from its process, but still in memory
constexpr uint64_t kFrameMask = 0x0000'FFFF'FFFF'F000;
constexpr uint64_t kKernelStart = 0xFFFF'8000'0000'0000;
}  // namespace page_table

// Virtual memory, through the page tables that a dump of physical memory holds.
class PagedMemory final : public Memory {
 public:
  PagedMemory(std::shared_ptr<const Memory> physical, uint64_t directory_table)
      : physical_(std::move(physical)), root_(directory_table & page_table::kFrameMask) {}

  size_t read(uint64_t address, MutableBytes into) const override;
  Absence why_absent(uint64_t address) const override;
  uint64_t skip_absent(uint64_t address) const override;

  // The kernel's pages in order of address, until `visit` returns false. A table that is linked twice counts once.
  using PageVisitor = std::function<bool(uint64_t address, uint64_t physical_address)>;
  void for_each_kernel_page(const PageVisitor& visit) const;

 private:
  // A page, or a span that has none for one reason.
  struct Mapping {
    uint64_t address = 0;
    uint64_t size = 0;
    std::optional<uint64_t> physical_address;
    Absence absence = Absence::kNotMapped;
  };

  Mapping mapping_at(uint64_t address) const;
  Mapping walk_to(uint64_t address) const;

  std::shared_ptr<const Memory> physical_;
  uint64_t root_;
  mutable std::mutex mutex_;
  mutable Mapping last_;  // a structure is read field by field
};

}  // namespace etwlens::dump
