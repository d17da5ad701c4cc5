#include "decoder/power/topology.h"

#include <bit>

#include "decoder/power/by_processor.h"

namespace etwlens::power {
namespace {

constexpr uint64_t kGroupSize = 64;

}  // namespace

std::optional<uint64_t> number_named(const events::Fields& fields, std::string_view name) {
  const events::Field* const field = events::find_field(fields, name);
  return field != nullptr ? events::as_unsigned(field->value) : std::nullopt;
}

void Topology::learn(const events::Fields& fields) {
  const std::optional<uint64_t> group = number_named(fields, "Group");
  const std::optional<uint64_t> number = number_named(fields, "Number");
  const std::optional<uint64_t> index = number_named(fields, "ProcessorIndex");
  if (group.value_or(0) != 0) has_several_groups_ = true;
  if (!group || !number || !index || *index >= kMaxProcessors || by_group_and_number_.size() >= kMaxProcessors) return;
  by_group_and_number_[{*group, *number}] = static_cast<uint16_t>(*index);
  const std::optional<uint64_t> hypervisor_index = number_named(fields, "HvLpIndex");
  if (hypervisor_index && *hypervisor_index < kMaxProcessors) {
    by_hypervisor_index_[*hypervisor_index] = static_cast<uint16_t>(*index);
  }
}

std::optional<uint16_t> Topology::processor(const events::Fields& fields) const {
  if (const std::optional<uint64_t> index = number_named(fields, "LpIndex")) {
    if (by_hypervisor_index_.empty() && *index < kMaxProcessors) return static_cast<uint16_t>(*index);
    const auto found = by_hypervisor_index_.find(*index);
    return found != by_hypervisor_index_.end() ? std::optional(found->second) : std::nullopt;
  }
  const std::optional<uint64_t> group = number_named(fields, "Group");
  const std::optional<uint64_t> number = number_named(fields, "Number");
  return group && number ? in_group(*group, *number) : std::nullopt;
}

std::optional<std::vector<uint16_t>> Topology::members(const events::Fields& fields) const {
  return set_named(fields, events::find_field(fields, "GroupCount") != nullptr ? "Group" : "Affinity");
}

std::optional<std::vector<uint16_t>> Topology::set_named(const events::Fields& fields, std::string_view name) const {
  const events::Field* const field = events::find_field(fields, name);
  if (field == nullptr) return std::nullopt;
  std::vector<uint16_t> cpus;
  const auto add = [&](std::optional<uint64_t> group, std::optional<uint64_t> mask) {
    return group && mask && cpus.size() < kMaxProcessors && expand(*group, *mask, cpus);
  };
  if (const auto* const groups = std::get_if<events::Values>(&field->value.data)) {
    // The two members go by position, since no public source has Windows' names for them.
    for (const events::Value& entry : *groups) {
      const auto* const pair = std::get_if<events::Fields>(&entry.data);
      if (pair == nullptr || pair->size() != 2) return std::nullopt;
      if (!add(events::as_unsigned(pair->front().value), events::as_unsigned(pair->back().value))) return std::nullopt;
    }
  } else if (!add(number_named(fields, "Group"), events::as_unsigned(field->value))) {
    return std::nullopt;
  }
  return cpus;
}

bool Topology::expand(uint64_t group, uint64_t mask, std::vector<uint16_t>& cpus) const {
  for (; mask != 0; mask &= mask - 1) {
    const std::optional<uint16_t> cpu = in_group(group, static_cast<uint64_t>(std::countr_zero(mask)));
    if (!cpu) return false;
    cpus.push_back(*cpu);
  }
  return true;
}

std::optional<uint16_t> Topology::in_group(uint64_t group, uint64_t number) const {
  const auto found = by_group_and_number_.find({group, number});
  if (found != by_group_and_number_.end()) return found->second;
  if (group != 0 || number >= kGroupSize) return std::nullopt;
  return static_cast<uint16_t>(number);
}

}  // namespace etwlens::power
