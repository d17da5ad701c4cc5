#pragma once

#include <functional>
#include <string_view>

#include "decoder/base/bytes.h"

namespace etwlens::archive {

enum class Format { kNone, kGzip, kZip };

// Enough of a file for detect(); tar's mark lies furthest in.
constexpr size_t kHeadSize = 512;

// Takes output piece by piece. The bytes last for the call.
using Sink = std::function<void(Bytes)>;
constexpr size_t kPieceSize = 256 << 10;

// Tells the format from a file's first bytes.
Format detect(Bytes head);
// Throws if `head` starts a 7z, cab, rar, xz, zstd, bzip2 or tar file, and says which.
void refuse_other_archive(Bytes head);

// Throws if `subject` has expanded to more than `limit` bytes.
void check_expanded_size(uint64_t size, uint64_t limit, std::string_view subject);

}  // namespace etwlens::archive
