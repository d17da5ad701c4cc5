#pragma once

#include <map>
#include <optional>
#include <vector>

#include "decoder/events/fields.h"

namespace etwlens::power {

std::optional<uint64_t> number_named(const events::Fields& fields, std::string_view name);

// Kernel-Processor-Power names a processor by group and number, or by the hypervisor's index. This turns both into the
// number that events' headers use. Each answer is missing if the fields name no processor, or one that is not known.
class Topology {
 public:
  // From a ProcessorIdRundown event. Without those, only the first group is known.
  void learn(const events::Fields& fields);

  bool has_several_groups() const { return has_several_groups_; }

  // The one processor that an event is about.
  std::optional<uint16_t> processor(const events::Fields& fields) const;
  // Those of a parking node or a performance domain.
  std::optional<std::vector<uint16_t>> members(const events::Fields& fields) const;
  // Those in the named field: a mask within the event's group, or a list of groups with their masks.
  std::optional<std::vector<uint16_t>> set_named(const events::Fields& fields, std::string_view name) const;

  // Appends those in the mask. False if one is not known.
  bool expand(uint64_t group, uint64_t mask, std::vector<uint16_t>& cpus) const;

 private:
  std::optional<uint16_t> in_group(uint64_t group, uint64_t number) const;

  std::map<std::pair<uint64_t, uint64_t>, uint16_t> by_group_and_number_;
  std::map<uint64_t, uint16_t> by_hypervisor_index_;
  bool has_several_groups_ = false;
};

}  // namespace etwlens::power
