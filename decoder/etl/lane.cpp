#include "decoder/etl/lane.h"

#include <algorithm>
#include <utility>

namespace etwlens::etl {
namespace {

constexpr size_t kWindowSize = XpressStream::kHistory + kRecordAlignment + kMaxRecordSize;
constexpr uint32_t kEndOfRecords = 0xFFFFFFFF;

}  // namespace

Lane::Lane(const ByteSource& file, const LogfileHeader& header, uint16_t clock, std::vector<BufferPlace> buffers)
    : file_(&file), buffers_(std::move(buffers)), xpress_(file), parser_(header.pointer_size) {
  event_.clock = clock;
  event_.raw_time = header.start_raw;
}

bool Lane::advance() {
  do {
    if (position_ >= filled_ + unread_) continue;
    if (read_record()) return true;
    const bool is_padding = has(sizeof(kEndOfRecords)) && load<uint32_t>(&window_[position_]) == kEndOfRecords;
    // The index has counted a buffer that is cut off.
    if (!is_padding && !cut_off_) ++damaged_buffers_;
  } while (open_next_buffer());
  window_ = ByteBuffer();
  return false;
}

bool Lane::read_record() {
  if (!has(kMinRecordSize)) return false;
  const size_t size = record_size(&window_[position_]);
  if (!has(size) || !parser_.parse({&window_[position_], size}, event_)) return false;
  position_ += align_up(size, kRecordAlignment);
  return true;
}

bool Lane::open_next_buffer() {
  position_ = filled_ = unread_ = 0;
  if (next_buffer_ == buffers_.size()) return false;
  const uint64_t start = buffers_[next_buffer_++].offset;
  std::array<uint8_t, sizeof(BufferHeader)> bytes{};
  file_->read_at(start, bytes);
  const auto header = load<BufferHeader>(bytes.data());
  const auto body_size = [](uint32_t end) {
    return std::clamp<size_t>(end, sizeof(BufferHeader), kMaxBufferSize) - sizeof(BufferHeader);
  };

  compressed_ = header.is_compressed() && start != 0;
  cut_off_ = start + header.size > file_->size();
  offset_ = start + sizeof(BufferHeader);
  // Only the first buffer comes unchecked, and it holds a record whatever its header says.
  const bool trust_used = start != 0 || (header.used > sizeof(BufferHeader) && header.used <= header.size);
  unread_ = body_size(trust_used ? header.used : header.size);
  if (compressed_) xpress_.open(offset_, body_size(header.size));
  window_.resize(std::max(window_.size(), std::min(unread_, kWindowSize) + XpressStream::kSlack));
  event_.cpu = header.cpu();
  bytes_done_ += header.size;
  return true;
}

bool Lane::read_on(size_t count) {
  if (unread_ == 0) return false;
  const size_t keep_from = position_ - std::min(position_, XpressStream::kHistory + kRecordAlignment);
  std::memmove(window_.data(), &window_[keep_from], filled_ - keep_from);
  position_ -= keep_from;
  filled_ -= keep_from;

  const size_t wanted = std::min(unread_, window_.size() - XpressStream::kSlack - filled_);
  const size_t got = compressed_ ? xpress_.expand(window_.data(), filled_, filled_ + wanted) - filled_
                                 : file_->read_at(offset_, MutableBytes(window_).subspan(filled_, wanted));
  offset_ += got;
  filled_ += got;
  unread_ -= got;
  return position_ + count <= filled_;
}

}  // namespace etwlens::etl
