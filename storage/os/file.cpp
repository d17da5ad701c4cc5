#include "storage/os/file.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::os {
namespace {

constexpr size_t kTempNameBytes = 12;
constexpr size_t kHoleBlock = 32 << 10;
constexpr size_t kMinHole = 4 << 10;
constexpr size_t kMaxKnownHoles = 1 << 18;

bool is_hole(Bytes block) {
  return block.size() >= kMinHole && block[0] == 0 && std::memcmp(block.data(), &block[1], block.size() - 1) == 0;
}

}  // namespace

InputFile::InputFile(const TempFile& file) : InputFile(file.path()) {
  holes_ = file.holes();
}

size_t InputFile::read_at(uint64_t offset, MutableBytes into) const {
  if (offset >= size_) return 0;
  const auto wanted = static_cast<size_t>(std::min<uint64_t>(into.size(), size_ - offset));
  const auto hole = std::ranges::upper_bound(holes_, offset, {}, &Hole::to);
  if (hole != holes_.end() && hole->from <= offset && offset + wanted <= hole->to) {
    std::ranges::fill(into.first(wanted), uint8_t{0});
    return wanted;
  }
  size_t done = 0;
  while (done < wanted) {
    const size_t count = handle_.read_some(offset + done, into.subspan(done, wanted - done));
    if (count == 0) break;
    done += count;
  }
  return done;
}

void OutputFile::append(Bytes bytes) {
  while (!bytes.empty()) {
    const size_t count = handle_.write_some(bytes);
    size_ += count;
    bytes = bytes.subspan(count);
  }
}

void OutputFile::append_sparsely(Bytes bytes) {
  const auto block_at = [&bytes](size_t at) { return bytes.subspan(at, std::min(kHoleBlock, bytes.size() - at)); };
  while (!bytes.empty()) {
    const bool hole = is_hole(block_at(0));
    size_t run = block_at(0).size();
    while (run < bytes.size() && is_hole(block_at(run)) == hole) run += block_at(run).size();
    if (hole) {
      append_hole(run);
    } else {
      append(bytes.first(run));
    }
    bytes = bytes.subspan(run);
  }
}

void OutputFile::append_hole(uint64_t size) {
  handle_.extend(size_ + size);
  if (!holes_.empty() && holes_.back().to == size_) {
    holes_.back().to += size;
  } else if (holes_.size() < kMaxKnownHoles) {
    holes_.push_back({size_, size_ + size});
  }
  size_ += size;
}

TempFile::TempFile(const std::string& folder) : file_(join(folder, random_hex(kTempNameBytes) + ".tmp")) {}

TempFile::~TempFile() {
  if (!owned_) return;
  file_.close();
  try_remove(path());
}

void TempFile::keep_as(const std::string& destination) {
  file_.sync();
  file_.close();
  rename_durably(path(), destination);
  owned_ = false;
}

ByteBuffer read_file(const std::string& path, uint64_t limit) {
  const InputFile file(path);
  if (file.size() > limit) {
    throw Error(ErrorCode::kTooLarge,
                fmt::format("{} has {} bytes, and the limit for such a file is {}.", path, file.size(), limit),
                "Check that it is the file you meant.");
  }
  return file.read(0, file.size());
}

void write_file_atomically(const std::string& path, Bytes content) {
  TempFile file(parent_folder(path));
  file.append(content);
  file.keep_as(path);
}

}  // namespace etwlens::os
