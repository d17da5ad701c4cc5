#pragma once

#include <vector>

#include "decoder/archive/archive.h"
#include "decoder/archive/zip_directory.h"
#include "decoder/base/progress.h"

namespace etwlens::archive {

class ZipReader {
 public:
  // Throws if the archive is cut off or damaged. `file` must outlive the reader.
  explicit ZipReader(const ByteSource& file) : file_(&file), members_(read_zip_directory(file)) {}

  const std::vector<ZipMember>& members() const { return members_; }

  // Up to `count` bytes.
  ByteBuffer head(const ZipMember& member, size_t count) const;
  // Throws if the member is damaged, or larger than `limit`.
  void expand(const ZipMember& member, uint64_t limit, const Sink& sink, Progress& progress) const;

 private:
  const ByteSource* file_;
  std::vector<ZipMember> members_;
};

}  // namespace etwlens::archive
