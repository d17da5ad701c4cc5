#include "decoder/events/extended_fields.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/events/builtin/layout.h"
#include "decoder/events/extended_items.h"
#include "decoder/events/payload/payload_walker.h"

namespace etwlens::events {
namespace {

constexpr std::array kShownElsewhere = {ExtendedType::kStack32, ExtendedType::kStack64,
                                        ExtendedType::kTraceLoggingSchema, ExtendedType::kProviderTraits};

struct ItemLayout {
  ExtendedType type;
  std::string_view layout;
};

constexpr auto kItemLayouts = std::to_array<ItemLayout>({
    {ExtendedType::kRelatedActivity, "related_activity:guid"},
    {ExtendedType::kSid, "user_sid:sid"},
    {ExtendedType::kTerminalSession, "terminal_session"},
    {ExtendedType::kInstance, "instance parent_instance parent_guid:guid"},
    {ExtendedType::kPebsIndex, "pebs_index:u64"},
    {ExtendedType::kPmcCounters, "pmc_counters[*]:u64"},
    {ExtendedType::kPsmKey, "psm_key:bytes"},
    {ExtendedType::kEventKey, "event_key:u64"},
    {ExtendedType::kProcessStartKey, "process_start_key:u64"},
    {ExtendedType::kControlGuid, "control_guid:guid"},
    {ExtendedType::kCounterDelta, "counter_delta:i64"},
    {ExtendedType::kContainerId, "container_id:str"},
    {ExtendedType::kStackKey32, "_:u64 stack_key _"},
    {ExtendedType::kStackKey64, "_:u64 stack_key:u64"},
    {ExtendedType::kWppSequence, "wpp_sequence"},
    {ExtendedType::kWppComponent, "wpp_component"},
});

// An item of an unknown type or size is given whole, as hex.
Fields fields_of(const ExtendedItem& item, size_t pointer_size) {
  const auto known = std::ranges::find(kItemLayouts, item.type, &ItemLayout::type);
  if (known != kItemLayouts.end()) {
    DecodedEvent decoded = walk_payload(*parse_layout(known->layout).at(0), item.data, pointer_size);
    if (!decoded.problem) return std::move(decoded.fields);
  }
  return {{fmt::format("item_{}", static_cast<int>(item.type)), {hex_bytes(item.data)}}};
}

}  // namespace

Fields extended_fields(const Event& event) {
  Fields fields;
  std::map<std::string, size_t> uses;
  ExtendedItemReader reader(event.extended);
  while (const std::optional<ExtendedItem> item = reader.next()) {
    if (std::ranges::find(kShownElsewhere, item->type) != kShownElsewhere.end()) continue;
    for (Field& field : fields_of(*item, event.type.pointer_size)) {
      if (const size_t use = ++uses[field.name]; use > 1) field.name += fmt::format("_{}", use);
      fields.push_back(std::move(field));
    }
  }
  return fields;
}

}  // namespace etwlens::events
