#pragma once

#include <cstdint>
#include <map>

namespace etwlens::heap {

// Disjoint ranges of addresses, each with the number of whatever added it. Neighbours are never joined.
class AddressRanges {
 public:
  struct Range {
    uint64_t end = 0;
    int64_t origin = 0;
  };

  // Adds the parts of [begin, end) that no range holds yet.
  void fill(uint64_t begin, uint64_t end, int64_t origin);
  // Ranges that reach past either edge keep that part.
  void erase(uint64_t begin, uint64_t end);

  const std::map<uint64_t, Range>& by_begin() const { return ranges_; }
  uint64_t bytes() const;

 private:
  using Iterator = std::map<uint64_t, Range>::iterator;

  Iterator first_ending_after(uint64_t address);

  std::map<uint64_t, Range> ranges_;
};

}  // namespace etwlens::heap
