#pragma once

#include <optional>
#include <string_view>

#include "decoder/base/bytes.h"

namespace etwlens::ipt {

// The bytes that `text` spells: digits with any of the usual prefixes and separators, or the output of a dump tool
// (xxd, hexdump, od, Format-Hex, certutil, a debugger) with its offset and text columns.
// Nothing if the text is something else. Throws Error(kUnreadable), naming line and column, if it is nearly hex.
std::optional<ByteBuffer> parse_pasted_hex(std::string_view text);

}  // namespace etwlens::ipt
