#include "storage/chunks/chunk_builder.h"

#include <algorithm>
#include <utility>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "storage/chunks/compression.h"
#include "storage/chunks/dictionary.h"

namespace etwlens::storage {
namespace {

using Rows = std::vector<ChunkBuilder::Row>;

uint64_t wrapping_difference(int64_t later, int64_t earlier) {
  return static_cast<uint64_t>(later) - static_cast<uint64_t>(earlier);
}

void write_subject(ByteWriter& out, Subject subject) {
  out.varint(uint32_t{subject.pid + 1}).varint(uint32_t{subject.tid + 1});
}

// The columns whose values repeat, as positions in dictionaries.
struct IndexedColumns {
  struct Indices {
    uint16_t type;
    uint16_t subject;
    uint16_t writer;
  };

  explicit IndexedColumns(const Rows& rows) {
    indices.reserve(rows.size());
    for (const ChunkBuilder::Row& row : rows) {
      indices.push_back({types.index_of(row.type), subjects.index_of(std::bit_cast<uint64_t>(row.subject)),
                         writers.index_of(std::bit_cast<uint64_t>(row.writer))});
    }
  }

  Dictionary types;
  Dictionary subjects;
  Dictionary writers;
  std::vector<Indices> indices;
};

ByteBuffer encode_summary(const Rows& rows, const IndexedColumns& columns) {
  std::vector<uint32_t> counts(columns.types.values().size());
  std::vector<uint32_t> subject_counts(columns.subjects.values().size());
  for (const auto& indices : columns.indices) {
    ++counts[indices.type];
    ++subject_counts[indices.subject];
  }
  ByteWriter out;
  out.u8(kChunkFormat).varint(counts.size());
  for (size_t type = 0; type < counts.size(); ++type) out.varint(columns.types.values()[type]).varint(counts[type]);

  out.varint(columns.subjects.values().size());
  size_t written = 0;
  Nanos previous = rows.front().ts;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (columns.indices[index].subject != written) continue;
    write_subject(out, rows[index].subject);
    out.varint(wrapping_difference(rows[index].ts, std::exchange(previous, rows[index].ts)));
    out.varint(subject_counts[written++]);
  }
  return out.take();
}

ByteBuffer encode_headers(const Rows& rows, const IndexedColumns& columns) {
  ByteWriter out;
  out.varint(columns.writers.values().size());
  for (const uint64_t writer : columns.writers.values()) write_subject(out, std::bit_cast<Subject>(writer));
  int64_t previous = 0;
  for (const auto& row : rows) out.varint(wrapping_difference(row.raw_time, std::exchange(previous, row.raw_time)));
  for (const auto& indices : columns.indices) out.varint(indices.type);
  for (const auto& indices : columns.indices) out.varint(indices.subject);
  for (const auto& indices : columns.indices) out.varint(indices.writer);
  for (const auto& row : rows) out.varint(row.cpu);
  return compress(out.view());
}

ByteBuffer encode_body(const Rows& rows, const IndexedColumns& columns, Bytes bytes) {
  ByteWriter out;
  for (const auto& row : rows) out.varint(row.payload_size);
  for (const auto& row : rows) out.varint(row.extended_size * 2 + (row.has_activity ? 1 : 0));
  std::vector<uint64_t> writer_times(columns.writers.values().size());
  std::vector<size_t> type_offsets(columns.types.values().size());
  for (size_t index = 0; index < rows.size(); ++index) {
    const uint64_t time = rows[index].processor_time;
    out.signed_varint(static_cast<int64_t>(time - std::exchange(writer_times[columns.indices[index].writer], time)));
    type_offsets[columns.indices[index].type] += rows[index].size();
  }

  // Records of one type go side by side, where they compress best.
  size_t end = out.size();
  for (size_t& offset : type_offsets) end += std::exchange(offset, end);
  ByteBuffer plain = out.take();
  plain.resize(end);
  for (size_t index = 0; index < rows.size(); ++index) {
    size_t& offset = type_offsets[columns.indices[index].type];
    std::copy_n(bytes.data() + rows[index].offset, rows[index].size(), plain.data() + offset);
    offset += rows[index].size();
  }
  return compress(plain);
}

}  // namespace

void ChunkBuilder::add(const Event& event, Nanos ts, TypeId type, Subject subject) {
  const bool has_activity = event.activity != Guid{};
  rows_.push_back({.raw_time = event.raw_time,
                   .ts = ts,
                   .processor_time = event.processor_time,
                   .subject = subject,
                   .writer = {event.pid, event.tid},
                   .type = type,
                   .offset = static_cast<uint32_t>(bytes_.size()),
                   .extended_size = static_cast<uint32_t>(event.extended.size()),
                   .payload_size = static_cast<uint32_t>(event.payload.size()),
                   .cpu = event.cpu,
                   .has_activity = has_activity});
  if (has_activity) bytes_.insert(bytes_.end(), event.activity.bytes.begin(), event.activity.bytes.end());
  bytes_.insert(bytes_.end(), event.extended.begin(), event.extended.end());
  bytes_.insert(bytes_.end(), event.payload.begin(), event.payload.end());
}

void ChunkBuilder::clear() {
  rows_.clear();
  bytes_.clear();
}

void ChunkBuilder::sort_by_time() {
  if (!std::ranges::is_sorted(rows_, {}, &Row::ts)) std::ranges::stable_sort(rows_, {}, &Row::ts);
}

Event ChunkBuilder::event(const Row& row) const {
  ByteCursor cursor(Bytes(bytes_).subspan(row.offset), "A pending event");
  Event event{.raw_time = row.raw_time,
              .cpu = row.cpu,
              .pid = row.writer.pid,
              .tid = row.writer.tid,
              .processor_time = row.processor_time};
  if (row.has_activity) event.activity = cursor.read<Guid>();
  event.extended = cursor.take(row.extended_size);
  event.payload = cursor.take(row.payload_size);
  return event;
}

EncodedChunk ChunkBuilder::encode() const {
  const IndexedColumns columns(rows_);
  return {encode_summary(rows_, columns), encode_headers(rows_, columns), encode_body(rows_, columns, bytes_)};
}

}  // namespace etwlens::storage
