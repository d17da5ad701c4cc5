#pragma once

#include "decoder/base/bytes.h"

namespace etwlens::storage {

// What a file is, as far as its first bytes tell. In a zip, the earliest of these that occurs is what gets imported.
enum class Content : uint8_t {
  kEtl,
  kBundle,
  kDump,
  kHeapStream,
  kUmdh,
  kUnknown,  // Intel PT has no mark at its start, so it is tried last, on the whole file
  kArchive,
  kForeign,  // known to be no trace
};

constexpr size_t kContentHeadSize = 4096;

Content content_of(Bytes head);

// Throws, naming the kind of file and where it belongs, if `head` starts one that is known to be no trace.
void refuse_foreign(Bytes head);
[[noreturn]] void refuse_unknown();

}  // namespace etwlens::storage
