#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>

#include "decoder/events/schema.h"

namespace etwlens::events {

// Reads the notation of the built-in tables into the fields of each version. Words are separated by spaces:
//
//   Name:type          a field; a name alone is a u32, and the name _ is padding
//   Name:wstr(16)      a length: a number, an earlier field, or * for the rest of the payload
//   Name[Count]:ptr    an array, counted in the same ways
//   Name[4]:{ A B }    a structure
//   Name:bits(3,5)     five bits of the next byte, from bit 3 upward; the byte is left for the next field
//   Name:flag(2)       bit 2 of the next byte as a Boolean, likewise
//   Name@pid, @tid     the process or thread that the event is about; only fields of fixed size may come before
//   |                  the payload may end here
//   v2:                what follows is the layout from version 2 on; without such a word, from version 0
//   v3+                version 3 adds what follows to the layout before
//
// Throws std::logic_error on a mistake in the text.
std::map<uint16_t, std::shared_ptr<const FieldSchemas>> parse_layout(std::string_view text);

}  // namespace etwlens::events
