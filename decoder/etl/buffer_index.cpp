#include "decoder/etl/buffer_index.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"

namespace etwlens::etl {
namespace {

constexpr size_t kSearchStep = 64 << 10;

std::string algorithm_name(Compression compression) {
  if (compression == Compression::kLznt1) return "LZNT1";
  if (compression == Compression::kXpressHuffman) return "XPRESS Huffman";
  return fmt::format("algorithm {}", static_cast<uint16_t>(compression));
}

class Indexer {
 public:
  Indexer(const ByteSource& file, const LogfileHeader& header) : file_(file), header_(header), size_(file.size()) {}

  BufferIndex run() {
    uint64_t offset = header_at(0).size < sizeof(BufferHeader) ? next_buffer(0) : header_at(0).size;
    while (offset != size_) {
      if (const BufferHeader buffer = header_at(offset); is_sound(buffer) && offset + sizeof(buffer) <= size_) {
        add(offset, buffer);
        offset += buffer.size;
        continue;
      }
      // The fault may lie in the size that led here, so the search starts right behind that.
      const uint64_t next = next_buffer(last_sound_);
      if (next == size_ && offset + sizeof(BufferHeader) > size_) break;
      if (next > offset) count_damage(offset, next);
      offset = next;
    }
    order_circular_log();
    report(offset);
    return std::move(index_);
  }

 private:
  BufferHeader header_at(uint64_t offset) const {
    std::array<uint8_t, sizeof(BufferHeader)> bytes{};
    file_.read_at(offset, bytes);
    return load<BufferHeader>(bytes.data());
  }

  bool is_sound(const BufferHeader& buffer) const {
    if (std::min(buffer.size, buffer.used) < sizeof(BufferHeader) || buffer.type > BufferHeader::kLastType)
      return false;
    if (!buffer.is_compressed()) return buffer.used <= buffer.size && buffer.size <= header_.buffer_size;
    return buffer.used <= kMaxBufferSize && buffer.size <= std::max(buffer.used, header_.buffer_size);
  }

  void add(uint64_t offset, const BufferHeader& buffer) {
    if (buffer.is_compressed()) check_algorithm();
    check_expansion(buffer);
    if (++index_.count > kMaxBuffers) {
      throw Error(ErrorCode::kTooLarge, fmt::format("The file has more than {} buffers.", kMaxBuffers),
                  "Record a shorter trace, or use larger buffers.");
    }
    flagged_loss_ |= (buffer.flags & (BufferHeader::kEventsLost | BufferHeader::kBufferLost)) != 0;
    index_.by_cpu[buffer.cpu()].push_back({offset, buffer.sequence});
    last_sound_ = offset;
  }

  void check_algorithm() const {
    if (header_.compression != Compression::kXpress && header_.compression != Compression::kUnnamed) {
      throw Error(ErrorCode::kUnreadable,
                  fmt::format("The file is compressed with {}, and only plain XPRESS can be read.",
                              algorithm_name(header_.compression)),
                  "On Windows, rewrite it with `xperf -merge IN.etl OUT.etl`, and import the result.");
    }
  }

  void check_expansion(const BufferHeader& buffer) {
    expanded_ += buffer.used;
    if (expanded_ > size_ * kMaxExpansion + kMaxBufferSize) {
      throw Error(ErrorCode::kTooLarge, fmt::format("The file expands to more than {} times its size.", kMaxExpansion),
                  "It is probably damaged. Record the trace again, or import it uncompressed.");
    }
  }

  void count_damage(uint64_t offset, uint64_t next) {
    // A file whose space was set aside in advance ends in zeros.
    const bool all_found = !header_.was_closed || found() >= header_.buffers_written;
    if (next == size_ && all_found && is_blank(offset)) return;
    if (damaged_ == 0) first_damage_ = offset;
    damaged_ += (next - offset + header_.buffer_size - 1) / header_.buffer_size;
  }

  bool is_blank(uint64_t offset) const {
    const ByteBuffer bytes = file_.read(offset, kSearchStep);
    return std::all_of(bytes.begin(), bytes.end(), [](uint8_t byte) { return byte == 0; });
  }

  // The first sound buffer after `offset`, or the end of the file.
  uint64_t next_buffer(uint64_t offset) const {
    if (header_.has_mode(LogfileHead::kCompressed)) return search_unaligned(offset + 1);
    const uint64_t step = header_.buffer_size;
    for (offset += step - offset % step; offset + sizeof(BufferHeader) <= size_; offset += step) {
      if (is_sound(header_at(offset))) return offset;
    }
    return size_;
  }

  // Compressed buffers start anywhere, so a header is known by its two equal offsets.
  uint64_t search_unaligned(uint64_t offset) const {
    for (size_t step = sizeof(BufferHeader); offset < size_; offset += step, step = std::min(2 * step, kSearchStep)) {
      const ByteBuffer bytes = file_.read(offset, step + sizeof(BufferHeader) - 1);
      for (size_t at = 0; at + sizeof(BufferHeader) <= bytes.size(); ++at) {
        const auto buffer = load<BufferHeader>(&bytes[at]);
        if (buffer.saved_offset == buffer.used && is_sound(buffer)) return offset + at;
      }
    }
    return size_;
  }

  void order_circular_log() {
    if (!header_.has_mode(LogfileHead::kCircular | LogfileHead::kInMemory)) return;
    const auto earlier = [](const BufferPlace& a, const BufferPlace& b) { return a.sequence < b.sequence; };
    for (auto& [cpu, buffers] : index_.by_cpu) {
      wrapped_ |= !std::is_sorted(buffers.begin(), buffers.end(), earlier);
      std::stable_sort(buffers.begin(), buffers.end(), earlier);
    }
  }

  uint64_t found() const { return 1 + index_.count + damaged_; }

  void report(uint64_t end) {
    std::vector<std::string>& warnings = index_.warnings;
    const uint64_t absent = header_.buffers_written - std::min<uint64_t>(found(), header_.buffers_written);
    const bool circular = header_.has_mode(LogfileHead::kCircular);
    const uint64_t missing = circular ? 0 : absent;
    index_.unreadable = damaged_ + std::max<uint64_t>(missing + (end > size_ ? 1 : 0), end != size_ ? 1 : 0);

    if (damaged_ > 0) {
      warnings.push_back(
          fmt::format("Damaged or zeroed buffers were skipped ({}, the first at byte {}).", damaged_, first_damage_));
    }
    if (end != size_ || (missing > 0 && damaged_ == 0)) {
      warnings.push_back(fmt::format("The file is cut off at byte {}. The events before that were read.", size_));
    }
    if (wrapped_ || (circular && absent > 0 && end == size_)) {
      warnings.emplace_back("The circular log has wrapped, so its oldest events were overwritten.");
    }
    if (!header_.was_closed) {
      warnings.emplace_back("The file was still being written, so its last events and its loss counts may be missing.");
    }
    if (flagged_loss_ && header_.events_lost == 0 && header_.buffers_lost == 0) {
      warnings.emplace_back("The logger lost events, and the file does not say how many.");
    }
  }

  const ByteSource& file_;
  const LogfileHeader& header_;
  uint64_t size_;
  BufferIndex index_;
  uint64_t last_sound_ = 0;
  uint64_t expanded_ = 0;
  uint64_t damaged_ = 0;
  uint64_t first_damage_ = 0;
  bool flagged_loss_ = false;
  bool wrapped_ = false;
};

}  // namespace

BufferIndex BufferIndex::build(const ByteSource& file, const LogfileHeader& header) {
  return Indexer(file, header).run();
}

}  // namespace etwlens::etl
