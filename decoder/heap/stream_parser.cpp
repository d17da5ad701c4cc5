#include "decoder/heap/stream_parser.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"
#include "decoder/heap/stream_layout.h"

namespace etwlens::heap {
namespace {

// A process cannot address more, and sums below it cannot overflow.
constexpr uint64_t kMaxLiveBytes = uint64_t{1} << 48;

// A sorted list, since the file chooses the ids and could make a hash table slow.
template <typename Value>
class IdMap {
 public:
  void add(uint64_t id, Value value) { entries_.emplace_back(id, value); }

  // Readies find(). False if an id was added twice.
  bool seal() {
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) { return a.first < b.first; });
    const auto same_id = [](const Entry& a, const Entry& b) { return a.first == b.first; };
    return std::adjacent_find(entries_.begin(), entries_.end(), same_id) == entries_.end();
  }

  std::optional<Value> find(uint64_t id) const {
    const auto found =
        std::partition_point(entries_.begin(), entries_.end(), [id](const Entry& entry) { return entry.first < id; });
    return found != entries_.end() && found->first == id ? std::optional(found->second) : std::nullopt;
  }

 private:
  using Entry = std::pair<uint64_t, Value>;
  std::vector<Entry> entries_;
};

[[noreturn]] void refuse_version(const std::string& what) {
  throw Error(ErrorCode::kUnreadable, fmt::format("The heap stream has {}, which etwlens cannot read.", what),
              "Its bytes are kept: download the raw stream, and report it with the Windows build that wrote it.");
}

// Each read_ function returns false where the stream stops making sense, and leaves the reason in the snapshot.
class StreamParser {
 public:
  explicit StreamParser(Bytes stream) : cursor_(stream, "The heap stream") {}

  Snapshot run() {
    bool sound = read_table_header() && read_segments() && read_stacks();
    snapshot_.usage.resize(snapshot_.stacks.size());
    // Every process has a heap.
    while (sound && (snapshot_.heaps.empty() || !cursor_.at_end())) sound = read_heap();
    return std::move(snapshot_);
  }

 private:
  bool read_table_header() {
    if (!has(sizeof(TableHeader))) return false;
    table_ = cursor_.read<TableHeader>();
    width_ = table_.pointer_size;
    if (!table_.is_known())
      refuse_version(fmt::format("table version {} with {}-byte pointers", table_.version, width_));
    return (table_.stacks <= kMaxFrames && table_.segments <= kMaxFrames) || damaged("the table is too large");
  }

  bool read_segments() {
    for (uint32_t index = 0; index < table_.segments; ++index) {
      if (!has(table_.word_size() + width_)) return false;
      const size_t frames = cursor_.take(table_.word_size()).back();
      const uint64_t id = cursor_.pointer(width_);
      if (frames == 0 || frames > kFramesPerSegment) return damaged("a segment has an impossible length");
      if (!has(frames * width_)) return false;
      segments_.add(id, cursor_.take(frames * width_));
    }
    return segments_.seal() || damaged("two segments have one id");
  }

  bool read_stacks() {
    for (uint32_t index = 0; index < table_.stacks; ++index) {
      if (!has(table_.word_size() + width_)) return false;
      const size_t depth = cursor_.take(table_.word_size()).back();
      const uint64_t id = cursor_.pointer(width_);
      const size_t segments = (depth + kFramesPerSegment - 1) / kFramesPerSegment;
      if (!has(segments * width_)) return false;
      frames_.clear();
      for (size_t part = 0; part < segments; ++part) append_segment(cursor_.pointer(width_));
      stacks_.add(id, depth > 0 && frames_.size() == depth ? snapshot_.stacks.add(frames_) : kUnknownStack);
    }
    return stacks_.seal() || damaged("two stacks have one id");
  }

  void append_segment(uint64_t id) {
    ByteCursor segment(segments_.find(id).value_or(Bytes()), "A stack segment");
    while (!segment.at_end()) frames_.push_back(segment.pointer(width_));
  }

  bool read_heap() {
    if (!has(4 * width_)) return false;
    const uint16_t version = cursor_.u16();
    const uint16_t width = cursor_.u16();
    if (width != width_) return damaged("a heap's header is not where it should be");
    if (version != kHeapHeaderVersion) refuse_version(fmt::format("heap header version {}", version));
    if (snapshot_.heaps.size() == kMaxHeaps) return damaged("it has too many heaps");
    cursor_.skip(width_ - 4);
    Heap& heap = snapshot_.heaps.emplace_back();
    heap.handle = cursor_.pointer(width_);
    heap.committed = cursor_.pointer(width_);
    heap.reserved = cursor_.pointer(width_);
    return width_ == 4 ? read_blocks<uint32_t>(heap) : read_blocks<uint64_t>(heap);
  }

  template <typename Pointer>
  bool read_blocks(Heap& heap) {
    struct Record {
      Pointer address;
      Pointer stack_id;
      Pointer size;
    };
    // Counting first spares millions of blocks the spare room and the copies of a growing vector.
    size_t count = 0;
    for (ByteCursor ahead = cursor_; ahead.remaining() >= sizeof(Record); ++count) {
      const auto record = ahead.read<Record>();
      if (record.address == kEndOfHeapAddress && record.stack_id == 0 && record.size == kEndOfHeapSize) break;
    }
    heap.blocks.reserve(count);
    for (; count > 0; --count) {
      const auto record = cursor_.read<Record>();
      if (!add_block(heap, record.address, record.size, record.stack_id)) return false;
    }
    if (!has(sizeof(Record))) return false;
    cursor_.skip(sizeof(Record));
    return true;
  }

  bool add_block(Heap& heap, uint64_t address, uint64_t size, uint64_t stack_id) {
    if (size > Block::kMaxSize || size > kMaxLiveBytes - live_bytes_) return damaged("a block has an impossible size");
    live_bytes_ += size;
    // The table is written before the heaps, so a block may be newer than it.
    const StackIndex stack = stack_id == 0 ? kNoStack : stacks_.find(stack_id).value_or(kUnknownStack);
    heap.blocks.emplace_back(address, size, stack);
    snapshot_.usage[stack] += {1, static_cast<int64_t>(size)};
    return true;
  }

  bool has(size_t count) {
    if (count <= cursor_.remaining()) return true;
    snapshot_.flaw = fmt::format("The stream is cut short after {} bytes.", cursor_.offset() + cursor_.remaining());
    return false;
  }

  bool damaged(std::string_view reason) {
    snapshot_.flaw = fmt::format("The stream is damaged before byte {}: {}.", cursor_.offset(), reason);
    return false;
  }

  ByteCursor cursor_;
  TableHeader table_;
  size_t width_ = 0;
  IdMap<Bytes> segments_;
  IdMap<StackIndex> stacks_;
  std::vector<uint64_t> frames_;
  uint64_t live_bytes_ = 0;
  Snapshot snapshot_;
};

}  // namespace

Snapshot parse_stream(Bytes stream) {
  return StreamParser(stream).run();
}

}  // namespace etwlens::heap
