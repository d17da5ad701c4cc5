#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "decoder/events/fields.h"

namespace etwlens::events {

enum class AddressStyle : uint8_t {
  kShort,     // hex_address, for the API
  kSortable,  // sortable_hex_address, for SQL
};

// An object in the order of the fields. NaN and the infinities, which JSON lacks, become text.
nlohmann::ordered_json fields_to_json(const Fields& fields, AddressStyle style);
// The same object as text, at a fraction of the cost.
std::string fields_to_json_text(const Fields& fields, AddressStyle style);

// An object with the label of each top-level field that has one.
nlohmann::ordered_json labels_to_json(const Fields& fields);

}  // namespace etwlens::events
