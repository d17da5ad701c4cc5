#include "decoder/writers/pdb/container.h"

#include <algorithm>
#include <array>

#include "decoder/pdb/layout.h"

namespace etwlens::writers {
namespace {

constexpr uint32_t kSymbolBuckets = 4096;

class BlockFile {
 public:
  explicit BlockFile(uint32_t block_size) : block_size_(block_size) { out_.fill(block_size); }

  // Gives the numbers of the blocks that it went into.
  ByteBuffer add(Bytes bytes) {
    ByteWriter numbers;
    for (size_t offset = 0; offset < bytes.size(); offset += block_size_) {
      // Two maps of the free blocks recur at fixed places. All zeros say that none is free.
      if (block_count() % block_size_ == 1) out_.fill(2 * size_t{block_size_});
      numbers.u32(block_count());
      out_.bytes(bytes.subspan(offset, std::min<size_t>(block_size_, bytes.size() - offset))).align(block_size_);
    }
    return numbers.take();
  }

  ByteBuffer finish(Bytes directory) {
    const ByteBuffer map_blocks = add(add(directory));
    const pdb::MsfHeader header{block_size_, 1, block_count(), size32(directory)};
    ByteBuffer file = out_.take();
    std::ranges::copy(ByteWriter().bytes(as_bytes(pdb::kMsfMagic)).write(header).bytes(map_blocks).view(),
                      file.begin());
    return file;
  }

 private:
  uint32_t block_count() const { return static_cast<uint32_t>(out_.size() / block_size_); }

  uint32_t block_size_;
  ByteWriter out_;
};

}  // namespace

ByteBuffer write_msf(const std::vector<ByteBuffer>& streams, uint32_t block_size) {
  BlockFile file(block_size);
  ByteWriter directory;
  directory.u32(size32(streams));
  for (const ByteBuffer& stream : streams) directory.u32(size32(stream));
  for (const ByteBuffer& stream : streams) directory.bytes(file.add(stream));
  return file.finish(directory.view());
}

void write_symbol_record(ByteWriter& out, pdb::SymbolKind kind, const ByteWriter& body) {
  out.u16(static_cast<uint16_t>(sizeof(kind) + align_up(body.size(), 4))).write(kind).bytes(body.view()).align(4);
}

void write_type_record(ByteWriter& out, pdb::Leaf kind, ByteWriter body) {
  pad_type_field(body);
  out.u16(static_cast<uint16_t>(sizeof(kind) + body.size())).write(kind).bytes(body.view());
}

void pad_type_field(ByteWriter& out) {
  while (out.size() % 4 != 0) out.u8(static_cast<uint8_t>(pdb::kFieldPadding + 4 - out.size() % 4));
}

uint32_t pdb_name_hash(std::string_view name) {
  Bytes rest = as_bytes(name);
  uint32_t hash = 0;
  for (; rest.size() >= 4; rest = rest.subspan(4)) hash ^= load<uint32_t>(rest.data());
  if (rest.size() >= 2) hash ^= load<uint16_t>(rest.data());
  if (rest.size() % 2 != 0) hash ^= rest.back();
  hash |= 0x2020'2020;  // so that case does not matter
  hash ^= hash >> 11;
  return hash ^ hash >> 16;
}

uint32_t PdbNames::add(const std::string& text) {
  const auto [entry, is_new] = offsets_.emplace(text, size32(texts_));
  if (is_new) texts_.narrow_string(text);
  return entry->second;
}

ByteBuffer PdbNames::stream() const {
  std::vector<uint32_t> slots(2 * offsets_.size() + 1);
  for (const auto& [text, offset] : offsets_) {
    size_t slot = pdb_name_hash(text) % slots.size();
    while (slots[slot] != 0) slot = (slot + 1) % slots.size();
    slots[slot] = offset;
  }
  ByteWriter out;
  out.write(pdb::NamesHeader{0xEFFE'EFFE, 1, size32(texts_)}).bytes(texts_.view()).u32(size32(slots));
  for (const uint32_t offset : slots) out.u32(offset);
  return out.u32(size32(offsets_)).take();
}

void PdbSymbolIndex::add(std::string_view name, uint32_t record_offset) {
  buckets_[pdb_name_hash(name) % kSymbolBuckets].push_back(record_offset);
}

ByteBuffer PdbSymbolIndex::table() const {
  constexpr uint32_t kVersion = 0xF12F'091A;
  constexpr uint32_t kEntrySizeInMemory = 12;  // a bucket's start is counted in these
  ByteWriter entries;
  ByteWriter starts;
  std::array<uint32_t, kSymbolBuckets / 32 + 1> used{};
  for (const auto& [bucket, records] : buckets_) {
    used[bucket / 32] |= 1U << bucket % 32;
    starts.u32(size32(entries) / uint32_t{sizeof(pdb::SymbolHashEntry)} * kEntrySizeInMemory);
    for (const uint32_t record : records) entries.write(pdb::SymbolHashEntry{record + 1, 1});
  }
  const pdb::SymbolHashHeader header{pdb::kNewFormatMark, kVersion, size32(entries),
                                     uint32_t{sizeof(used)} + size32(starts)};
  return ByteWriter().write(header).bytes(entries.view()).write(used).bytes(starts.view()).take();
}

}  // namespace etwlens::writers
