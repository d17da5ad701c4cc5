#include "tests/fuzz/inputs.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/writers/dump_records.h"
#include "tests/fuzz/target.h"

namespace etwlens::fuzz {
namespace {

constexpr std::string_view kPartMark = "~part~";
constexpr uint32_t kSparseLimit = 1 << 20;
constexpr size_t kRunHeadSize = 5;
constexpr size_t kRunStep = 8;
constexpr size_t kLongestRun = 248;

}  // namespace

ByteBuffer join_parts(const std::vector<ByteBuffer>& parts) {
  ByteWriter out;
  for (const ByteBuffer& part : parts) out.bytes(as_bytes(&part == parts.data() ? "" : kPartMark)).bytes(part);
  return out.take();
}

std::vector<ByteBuffer> split_parts(Bytes input, size_t count) {
  std::vector<ByteBuffer> parts;
  for (std::string_view rest = as_text(input); !rest.empty();) {
    const size_t size = std::min(rest.find(kPartMark), rest.size());
    parts.push_back(text_bytes(rest.substr(0, size)));
    rest.remove_prefix(std::min(size + kPartMark.size(), rest.size()));
  }
  parts.resize(std::max(parts.size(), count));
  return parts;
}

ByteBuffer to_sparse(Bytes file) {
  require(file.size() < kSparseLimit, "a seed is small");
  // A few zeros are kept, as they may be fields.
  const auto is_blank = [file](size_t offset) {
    constexpr std::array<uint8_t, 3 * kRunStep> kZeros{};
    return std::memcmp(file.data() + offset, kZeros.data(), std::min(kZeros.size(), file.size() - offset)) == 0;
  };
  ByteWriter out;
  out.u32(static_cast<uint32_t>(file.size()));
  for (size_t start = 0; start < file.size();) {
    size_t end = start;
    while (end - start < kLongestRun && !is_blank(end)) end = std::min(end + kRunStep, file.size());
    const Bytes run = file.subspan(start, end - start);
    if (!run.empty()) out.u32(static_cast<uint32_t>(start)).u8(static_cast<uint8_t>(run.size())).bytes(run);
    start = std::max(end, start + kRunStep);
  }
  return out.take();
}

ByteBuffer from_sparse(Bytes input) {
  if (input.size() < sizeof(uint32_t)) return {};
  ByteCursor in(input, "The input");
  ByteBuffer file(in.u32() % kSparseLimit);
  while (in.remaining() >= kRunHeadSize) {
    const size_t offset = in.u32() % kSparseLimit;
    const size_t size = in.u8();
    const Bytes run = in.take(std::min(size, in.remaining()));
    if (offset < file.size()) std::memcpy(&file[offset], run.data(), std::min(run.size(), file.size() - offset));
  }
  return file;
}

ByteBuffer text_bytes(std::string_view text) {
  const Bytes bytes = as_bytes(text);
  return {bytes.begin(), bytes.end()};
}

ByteBuffer utf16_file(std::string_view text) {
  constexpr uint16_t kByteOrderMark = 0xFEFF;
  return ByteWriter().u16(kByteOrderMark).bytes(writers::utf16_bytes(text)).take();
}

}  // namespace etwlens::fuzz
