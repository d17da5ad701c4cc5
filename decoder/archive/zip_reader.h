#pragma once

#include <memory>
#include <string>
#include <vector>

#include "decoder/archive/archive.h"
#include "decoder/base/byte_source.h"
#include "decoder/base/progress.h"

namespace etwlens::archive {

// A trace with its folder of symbols has a few thousand.
constexpr size_t kMaxZipMembers = 100'000;

struct ZipMember {
  std::string name;   // with its folders, parted by slashes. It is the sender's text: never use it as a path
  uint64_t size = 0;  // expanded, as the archive states it; expand() gives exactly this or throws
  bool encrypted = false;
  uint16_t method = 0;
  uint64_t directory_offset = 0;
  uint64_t number = 0;

  // Whether head() and expand() can read it. If not, they throw and say why.
  bool is_readable() const;
};

class ZipReader {
 public:
  // Throws if the archive is cut off or damaged. `file` must outlive the reader.
  explicit ZipReader(const ByteSource& file);
  ~ZipReader();

  // The files, without the folders.
  const std::vector<ZipMember>& members() const { return members_; }

  // Up to `count` bytes.
  ByteBuffer head(const ZipMember& member, size_t count);
  // Throws if the member is damaged, or larger than `limit`.
  void expand(const ZipMember& member, uint64_t limit, const Sink& sink, Progress& progress);

 private:
  class Archive;

  std::unique_ptr<Archive> archive_;
  std::vector<ZipMember> members_;
};

}  // namespace etwlens::archive
