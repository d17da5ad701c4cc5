#pragma once

#include <span>
#include <string>
#include <string_view>

#include "decoder/events/fields.h"
#include "decoder/events/schema.h"

namespace etwlens::events {

// Values stop being filled in once a message has grown past this.
constexpr size_t kMaxMessageBytes = size_t{1} << 20;

// Fills in a message as Windows does: %1 or %1!x! for a field, %n for a new line, %% for a percent sign.
// `fields` are the first of `schemas`, decoded. An insert whose field is missing stays as it is written.
std::string format_message(std::string_view pattern, std::span<const Field> fields, const FieldSchemas& schemas);

}  // namespace etwlens::events
