#pragma once

#include <string>
#include <vector>

#include "decoder/base/byte_source.h"

namespace etwlens::archive {

// A trace with its folder of symbols has a few thousand members.
constexpr size_t kMaxZipMembers = 100'000;
constexpr uint64_t kMaxZipDirectorySize = 32U << 20;

struct ZipMember {
  // Whether ZipReader can read it. If not, it throws and says why.
  bool is_readable() const;

  std::string name;   // with its folders, parted by slashes. It is the sender's text: never use it as a path
  uint64_t size = 0;  // expanded, as the archive states it; expanding gives exactly this or throws
  bool encrypted = false;
  uint16_t method = 0;
  uint32_t crc = 0;
  uint64_t header_offset = 0;
};

// The files of a zip archive, without its folders. Throws if it is cut off or damaged, or passes a limit above.
// This is not left to minizip, because Debian 12's ignores zip64 sizes, which traces over 4 GB need.
std::vector<ZipMember> read_zip_directory(const ByteSource& file);

}  // namespace etwlens::archive
