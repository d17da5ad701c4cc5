#include "storage/chunks/chunk.h"

#include <algorithm>
#include <utility>

#include "decoder/base/byte_cursor.h"
#include "storage/chunks/compression.h"
#include "storage/chunks/damage.h"

namespace etwlens::storage {
namespace {

constexpr std::string_view kStoredChunk = "A stored chunk of events";

template <typename T>
T read_below(ByteCursor& cursor, uint64_t limit) {
  const uint64_t value = cursor.varint();
  if (value >= limit) throw_damaged_trace();
  return static_cast<T>(value);
}

size_t read_list_size(ByteCursor& cursor) {
  return read_below<size_t>(cursor, kMaxChunkEvents + 1);
}

// Ids are stored plus one, so that kNoId takes one byte.
Subject read_subject(ByteCursor& cursor) {
  const auto pid = static_cast<uint32_t>(cursor.varint() - 1);
  return {pid, static_cast<uint32_t>(cursor.varint() - 1)};
}

int64_t wrapping_sum(int64_t base, uint64_t delta) {
  return static_cast<int64_t>(static_cast<uint64_t>(base) + delta);
}

}  // namespace

void ChunkSummary::decode_lists(Bytes blob) {
  ByteCursor cursor(blob, kStoredChunk);
  if (cursor.u8() != kChunkFormat || count == 0 || count > kMaxChunkEvents) throw_damaged_trace();
  types.resize(read_list_size(cursor));
  for (TypeCount& entry : types) {
    entry.type = static_cast<TypeId>(cursor.varint());
    entry.count = static_cast<uint32_t>(read_list_size(cursor));
  }
  subjects.resize(read_list_size(cursor));
  Nanos ts = first_ts;
  for (Sighting& sighting : subjects) {
    sighting.subject = read_subject(cursor);
    sighting.first_ts = ts = wrapping_sum(ts, cursor.varint());
    sighting.count = static_cast<uint32_t>(read_list_size(cursor));
  }
}

ChunkHeaders::ChunkHeaders(Bytes blob, const ChunkSummary& summary) : rows(summary.count) {
  const ByteBuffer plain = decompress(blob);
  ByteCursor cursor(plain, kStoredChunk);
  writers.resize(read_list_size(cursor));
  for (Subject& writer : writers) writer = read_subject(cursor);
  int64_t raw_time = 0;
  for (Row& row : rows) {
    row.raw_time = raw_time = wrapping_sum(raw_time, cursor.varint());
    row.ts = summary.clock.to_nanos(raw_time);
  }
  for (Row& row : rows) row.type = read_below<uint16_t>(cursor, summary.types.size());
  for (Row& row : rows) row.subject = read_below<uint16_t>(cursor, summary.subjects.size());
  for (Row& row : rows) row.writer = read_below<uint16_t>(cursor, writers.size());
  for (Row& row : rows) row.cpu = static_cast<uint16_t>(cursor.varint());
}

ChunkBody::ChunkBody(Bytes blob, const ChunkSummary& summary, const ChunkHeaders& headers)
    : bytes_(decompress(blob)), rows_(summary.count) {
  ByteCursor cursor(bytes_, kStoredChunk);
  for (Row& row : rows_) row.payload_size = read_below<uint32_t>(cursor, bytes_.size());
  for (Row& row : rows_) {
    const auto tagged = read_below<uint32_t>(cursor, 2 * bytes_.size());
    row.extended_size = tagged >> 1;
    row.has_activity = (tagged & 1) != 0;
  }
  std::vector<uint64_t> writer_times(headers.writers.size());
  std::vector<uint64_t> type_offsets(summary.types.size());
  for (size_t index = 0; index < rows_.size(); ++index) {
    const ChunkHeaders::Row& header = headers.rows[index];
    rows_[index].processor_time = writer_times[header.writer] += static_cast<uint64_t>(cursor.signed_varint());
    type_offsets[header.type] += rows_[index].size();
  }

  uint64_t end = cursor.offset();
  for (uint64_t& offset : type_offsets) end += std::exchange(offset, end);
  if (end != bytes_.size()) throw_damaged_trace();
  for (size_t index = 0; index < rows_.size(); ++index) {
    uint64_t& offset = type_offsets[headers.rows[index].type];
    rows_[index].offset = static_cast<uint32_t>(offset);
    offset += rows_[index].size();
  }
}

Event ChunkBody::event(const ChunkHeaders& headers, size_t row, const EventType& type) const {
  const ChunkHeaders::Row& header = headers.rows[row];
  const Row& stored = rows_[row];
  ByteCursor cursor(Bytes(bytes_).subspan(stored.offset), kStoredChunk);
  return {.type = type,
          .raw_time = header.raw_time,
          .cpu = header.cpu,
          .pid = headers.writers[header.writer].pid,
          .tid = headers.writers[header.writer].tid,
          .processor_time = stored.processor_time,
          .activity = stored.has_activity ? cursor.read<Guid>() : Guid{},
          .extended = cursor.take(stored.extended_size),
          .payload = cursor.take(stored.payload_size)};
}

}  // namespace etwlens::storage
