#pragma once

#include <memory>
#include <string>
#include <vector>

#include "decoder/archive/zip_reader.h"
#include "decoder/base/progress.h"
#include "storage/import/content.h"
#include "storage/os/file.h"

namespace etwlens::storage {

constexpr uint64_t kMaxExpandedBytes = uint64_t{64} << 30;
// Deflate reaches 1,032 to 1, so only archives within archives, or members that share their bytes, can pass this.
constexpr uint64_t kMaxUnpackRatio = 2000;
constexpr uint64_t kAlwaysUnpackedBytes = uint64_t{256} << 20;  // whatever the ratio
constexpr int kMaxArchiveDepth = 3;

// The files of an upload that may be traces, out of their gzip and zip wrappers.
class Unpacked {
 public:
  struct File {
    std::string name;
    const ByteSource* source = nullptr;
    Content content{};
    os::TempFile* owner = nullptr;  // if it is a file of the store's own, which may be kept as it is
  };

  // Expanded files go to `scratch_folder`, and last as long as this object. If `member` is given, only zip members
  // whose name holds that text are considered.
  Unpacked(const File& upload, std::string member, std::string scratch_folder, Progress& progress);

  // Never empty, and all of one content.
  const std::vector<File>& files() const { return files_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Expanded {
    explicit Expanded(const std::string& folder) : file(folder) {}

    os::TempFile file;
    std::unique_ptr<os::InputFile> source;  // closed before the file is removed
  };

  void add(File file, int depth);
  void add_zip_members(const ByteSource& zip, int depth);
  void choose_among_dumps(archive::ZipReader& reader, std::vector<const archive::ZipMember*>& traces);
  void check_total(uint64_t expanded) const;
  void warn(std::string text);
  template <typename Expand>
  File expand_to_file(const std::string& name, const Expand& expand);

  std::string member_;
  std::string scratch_folder_;
  Progress& progress_;
  uint64_t upload_bytes_;
  uint64_t expanded_bytes_ = 0;
  bool saw_zip_ = false;
  std::vector<std::unique_ptr<Expanded>> expanded_;
  std::vector<File> files_;
  std::vector<std::string> warnings_;
};

}  // namespace etwlens::storage
