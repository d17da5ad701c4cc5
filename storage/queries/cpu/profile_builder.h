#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "decoder/cpu/numbering.h"
#include "decoder/cpu/profile.h"
#include "storage/queries/cpu/owner.h"
#include "storage/symbols/symbolizer.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

constexpr size_t kMaxProfileStacks = 4'000'000;
constexpr size_t kMaxProfileFrames = 100'000'000;
constexpr size_t kMaxProfilePlaces = 8'000'000;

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

  void add(const Occurrence& occurrence, cpu::Weight weight);
  CpuProfile finish() &&;

 private:
  // A process's view of memory. Within one epoch, no module comes or goes in it.
  struct Space {
    std::vector<Nanos> epochs;  // when each begins
    uint32_t first_epoch = 0;   // no two spaces share an epoch's number
  };

  // Finding an address's place costs several misses of the processor's cache, and finding it here at most one.
  struct RecentPlace {
    uint64_t address = 0;
    uint32_t epoch_and_kind = 0;
    cpu::Label label = cpu::kNoLabel;
  };

  // A distinct stack, before its frames are read.
  struct Pending {
    cpu::Weight weight;
    Nanos ts = 0;
    std::optional<uint64_t> sampled_address;
    uint32_t thread = 0;
    uint32_t epoch = 0;
    uint32_t first_part = 0;
    uint32_t part_count = 0;
    std::optional<uint8_t> wait_reason;
  };

  uint32_t thread_number(const CpuOwner& owner);
  Space& space_of(const Process* process);
  std::vector<std::pair<uint32_t, uint32_t>> pending_by_epoch() const;
  void read_parts();
  void read_addresses(const Pending& stack, std::vector<uint64_t>& addresses) const;
  cpu::Label code_label(const Pending& stack, uint64_t address, AddressKind kind);
  cpu::Label label_of(const CpuPlace& place);
  uint32_t image_number(const Module* module, const Process* process);

  TraceReader& reader_;
  CpuProfile profile_;
  cpu::Numbering<3> thread_numbers_;
  cpu::Numbering<4> stack_numbers_;
  cpu::Numbering<2> place_numbers_;
  std::map<std::optional<ProcessId>, Space> spaces_;
  std::vector<Space*> space_of_thread_;
  uint32_t epoch_count_ = 0;
  std::vector<RecentPlace> recent_places_;
  std::vector<Pending> pending_;
  cpu::Numbering<1> part_numbers_;
  std::vector<std::pair<uint64_t, uint32_t>> parts_;  // each distinct one's id and number
  std::vector<uint32_t> parts_of_stacks_;
  ByteBuffer part_bytes_;
  std::vector<std::pair<uint32_t, uint32_t>> part_extents_;  // by number: where in part_bytes_, and how many
  std::unordered_map<const Module*, uint32_t> image_of_module_;
  std::unordered_map<std::string, uint32_t> image_of_build_;
};

}  // namespace etwlens::storage
