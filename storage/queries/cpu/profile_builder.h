#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "storage/queries/cpu/owner.h"
#include "storage/queries/cpu/place_finder.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

constexpr size_t kMaxProfileStacks = 4'000'000;
constexpr size_t kMaxProfileFrames = 100'000'000;

// Each stack holds its wait reason if it has one, its code, and last its thread.
struct CpuProfile {
  cpu::Profile stacks;
  std::vector<CpuPlace> places;  // by label
  std::vector<CpuOwner> threads;
  size_t image_count = 0;
};

// Gathers weighted stacks. Frames are read and placed only at the end, once for each distinct stack.
// Throws kTooLarge past the limits above.
class CpuProfileBuilder {
 public:
  struct Occurrence {
    CpuOwner owner;
    Nanos ts = 0;
    std::optional<JoinedStack> stack;
    std::optional<uint64_t> sampled_address;
    std::optional<uint8_t> wait_reason;
  };

  explicit CpuProfileBuilder(TraceReader& reader);

  void add(Occurrence occurrence, cpu::Weight weight);
  CpuProfile finish() &&;

 private:
  // Occurrences are numbered by the batch, so that their misses of the processor's cache overlap.
  struct Arrival {
    Occurrence occurrence;
    cpu::Weight weight;
    uint32_t thread = 0;
    cpu::Numbering<4>::Key key{};
    uint32_t guess = 0;
  };

  // A distinct stack, before its frames are read.
  struct Pending {
    cpu::Weight weight;
    Nanos ts = 0;
    std::optional<uint64_t> sampled_address;
    uint32_t thread = 0;
    uint32_t first_part = 0;
    uint32_t part_count = 0;
    std::optional<uint8_t> wait_reason;
  };

  uint32_t thread_number(const CpuOwner& owner);
  void number_arrivals();
  void add_pending(const Arrival& arrival);
  void read_parts();
  Bytes keep(Bytes encoded);
  void read_addresses(const Pending& stack, std::vector<uint64_t>& addresses) const;
  void add_labels(const Pending& stack, std::span<const uint64_t> addresses);

  TraceReader& reader_;
  CpuProfile profile_;
  CpuPlaceFinder places_;
  cpu::Numbering<3> thread_numbers_;
  cpu::Numbering<4> stack_numbers_;
  std::vector<const CpuPlaceFinder::Space*> space_of_thread_;
  std::vector<Arrival> arrivals_;
  std::deque<Pending> pending_;
  std::vector<std::pair<uint64_t, uint32_t>> part_uses_;  // a stored part's id, and its place in parts_
  std::vector<Bytes> parts_;                              // encoded; those of one stack lie side by side
  std::vector<ByteBuffer> part_blocks_;                   // what parts_ point into
};

}  // namespace etwlens::storage
