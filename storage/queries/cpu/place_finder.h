#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "decoder/cpu/numbering.h"
#include "decoder/cpu/profile.h"
#include "storage/state/modules.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {

constexpr size_t kMaxProfilePlaces = 8'000'000;

// Throws kTooLarge, with the remedy for a profile.
void require_profile_limit(size_t count, size_t limit, std::string_view what);

// What a label of a CpuProfile stands for.
struct CpuPlace {
  enum class Kind : uint8_t { kCode, kThread, kWaitReason };

  uint64_t value = 0;              // an address, a position in CpuProfile::threads, or a wait reason
  const Module* module = nullptr;  // one stay of the image; the same code elsewhere is the same place
  uint32_t image = 0;              // one for each build of a module, and for each process's code outside modules
  Kind kind = Kind::kCode;
  AddressKind address_kind = AddressKind::kInstruction;

  uint64_t offset() const { return module != nullptr ? value - module->base : value; }
};

// Gives each distinct place of a profile a label. It is asked once for each frame, so it is built around the
// processor's cache.
class CpuPlaceFinder {
 public:
  // A process's view of memory. Within one epoch, all addresses between two edges are of one module, or of none.
  struct Space {
    uint32_t epoch_at(Nanos ts) const;

    const Process* process = nullptr;
    std::vector<Nanos> epochs;    // when each begins
    std::vector<uint64_t> edges;  // where a module begins or ends
    uint32_t first_epoch = 0;     // no two spaces share an epoch's number
  };

  explicit CpuPlaceFinder(const ModuleTimeline& modules) : modules_(modules) {}

  // `process` may be null. The space lasts as long as this.
  const Space& space_of(const Process* process);
  // Must come before label_code(), which it makes fast for about that many frames.
  void expect(size_t frames);
  // One label for each address of a stack.
  void label_code(const Space& space, Nanos ts, std::span<const uint64_t> addresses, std::span<cpu::Label> labels);
  cpu::Label label_of(const CpuPlace& place);

  size_t image_count() const { return image_of_build_.size(); }
  // By label.
  std::vector<CpuPlace> take_places() { return std::move(places_); }

 private:
  // The addresses between two edges.
  struct Region {
    uint64_t first = 1;
    uint64_t last = 0;
    const Module* module = nullptr;
    uint32_t epoch = 0;
    uint32_t image = 0;
  };

  // All processes share these, as they share their libraries.
  struct RecentPlace {
    uint64_t offset = 0;
    uint32_t image_and_kind = 0;
    cpu::Label label = cpu::kNoLabel;
  };

  Region find_region(const Space& space, Nanos ts, uint64_t address);
  RecentPlace& slot_of(const RecentPlace& place);
  uint32_t image_number(const Module* module, const Process* process);

  const ModuleTimeline& modules_;
  std::map<const Process*, Space> spaces_;
  uint32_t epoch_count_ = 0;
  std::vector<Region> recent_regions_;
  std::vector<RecentPlace> recent_places_;
  std::vector<CpuPlace> stack_;  // a member only to keep its memory
  cpu::Numbering<2> numbers_;
  std::vector<CpuPlace> places_;
  std::unordered_map<const Module*, uint32_t> image_of_module_;
  std::unordered_map<std::string, uint32_t> image_of_build_;
};

}  // namespace etwlens::storage
