#pragma once

#include <string_view>
#include <vector>

#include "decoder/base/bytes.h"

// Shapes of input in which a mutation is likely to matter, and to leave the rest in place.
namespace etwlens::fuzz {

// Several files in one input, with a mark between them.
ByteBuffer join_parts(const std::vector<ByteBuffer>& parts);
// At least `count`. Each has memory of its own, so that reading past its end is noticed.
std::vector<ByteBuffer> split_parts(Bytes input, size_t count);

// A file that is mostly zeros, as its size and a list of the runs between them.
ByteBuffer to_sparse(Bytes file);
// Any input gives a file, of less than a megabyte.
ByteBuffer from_sparse(Bytes input);

ByteBuffer text_bytes(std::string_view text);
// As PowerShell 5 saves it.
ByteBuffer utf16_file(std::string_view text);

}  // namespace etwlens::fuzz
