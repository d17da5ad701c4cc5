#include "decoder/pdb/msf.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/pdb/layout.h"

namespace etwlens::pdb {
namespace {

constexpr uint32_t kMinBlockSize = 512;
constexpr uint32_t kMaxBlockSize = 64 << 10;
constexpr uint32_t kMaxDirectoryBytes = 64 << 20;
constexpr uint64_t kMaxPartBytes = 512 << 20;
constexpr uint32_t kDeletedStreamSize = 0xFFFF'FFFF;
constexpr const char* kFetchAgain = "Copy or download the PDB again.";

}  // namespace

void damaged(std::string_view problem) {
  throw Error(ErrorCode::kUnreadable, fmt::format("The PDB is damaged: {}.", problem), kFetchAgain);
}

size_t Stream::read_at(uint64_t offset, MutableBytes into) const {
  if (offset >= size_) return 0;
  const size_t total = std::min<uint64_t>(into.size(), size_ - offset);
  for (size_t done = 0; done < total;) {
    size_t block = (offset + done) / block_size_;
    const size_t within = (offset + done) % block_size_;
    const uint64_t position = uint64_t{blocks_[block]} * block_size_ + within;
    size_t run = block_size_ - within;
    for (; run < total - done && blocks_[block + 1] == blocks_[block] + 1; ++block) run += block_size_;
    run = std::min(run, total - done);
    if (file_->read_at(position, into.subspan(done, run)) != run) damaged("a block lies outside the file");
    done += run;
  }
  return total;
}

void Stream::require(uint64_t offset, uint64_t size) const {
  if (offset > size_ || size > size_ - offset) damaged("a table runs past the end of its stream");
  if (size > kMaxPartBytes) damaged("a table is larger than any that a linker writes");
}

ByteBuffer Stream::part(uint64_t offset, uint64_t size) const {
  return array<uint8_t>(offset, size);
}

Msf::Msf(const ByteSource& file) : file_(file) {
  const ByteBuffer start = file.read(0, kMinBlockSize);
  if (!as_text(start).starts_with(kMsfMagic)) {
    throw Error(ErrorCode::kUnreadable, "The file is not a PDB.", "Use the .pdb file that the linker wrote.");
  }
  ByteCursor cursor(start, kPdbSubject);
  cursor.skip(kMsfMagic.size());
  const auto header = cursor.read<MsfHeader>();
  block_size_ = header.block_size;
  if (!std::has_single_bit(block_size_) || block_size_ < kMinBlockSize || block_size_ > kMaxBlockSize) {
    damaged(fmt::format("it gives its block size as {}", block_size_));
  }
  if (const uint64_t size = uint64_t{header.block_count} * block_size_; size > file.size()) {
    throw Error(ErrorCode::kUnreadable, fmt::format("The PDB is cut short: it has {} of {} bytes.", file.size(), size),
                kFetchAgain);
  }
  if (header.directory_size > std::min<uint64_t>(file.size(), kMaxDirectoryBytes)) {
    damaged("its directory is too large");
  }

  const uint32_t map_size = blocks_for(header.directory_size) * uint32_t{sizeof(uint32_t)};
  std::vector<uint32_t> map_blocks(blocks_for(map_size));
  for (uint32_t& block : map_blocks) block = cursor.u32();
  const auto blocks = Stream(file, block_size_, map_blocks, map_size).array<uint32_t>(0, map_size);
  directory_ = Stream(file, block_size_, blocks, header.directory_size).array<uint32_t>(0, header.directory_size);
  list_streams();
}

void Msf::list_streams() {
  const std::span<const uint32_t> words = directory_;
  if (words.empty() || words[0] >= words.size()) damaged("its directory is cut short");
  std::span<const uint32_t> blocks = words.subspan(1 + words[0]);
  for (uint32_t size : words.subspan(1, std::min<uint32_t>(words[0], kNoStream))) {
    if (size == kDeletedStreamSize) size = 0;
    if (size > file_.size() || blocks_for(size) > blocks.size()) damaged("a stream is larger than the file");
    streams_.push_back({size, blocks.first(blocks_for(size))});
    blocks = blocks.subspan(blocks_for(size));
  }
}

Stream Msf::stream(uint32_t number) const {
  if (number >= streams_.size()) return {file_, block_size_, {}, 0};
  return {file_, block_size_, streams_[number].blocks, streams_[number].size};
}

}  // namespace etwlens::pdb
