#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "storage/chunks/chunk.h"
#include "storage/chunks/chunk_builder.h"
#include "storage/chunks/compression.h"
#include "storage/chunks/stack_links.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/sample_events.h"
#include "tests/fuzz/target.h"

// The input is a number of events, and a chunk's summary, headers, body, stack links and frames. They are out of zstd,
// whose checksum would refuse every mutation.
namespace etwlens::fuzz {
namespace {

struct OpenChunk {
  OpenChunk(const storage::EncodedChunk& encoded, uint32_t count)
      : summary(summary_of(encoded, count)), headers(encoded.headers, summary), body(encoded.body, summary, headers) {}

  static storage::ChunkSummary summary_of(const storage::EncodedChunk& encoded, uint32_t count) {
    storage::ChunkSummary read{.count = count};
    read.decode_lists(encoded.summary);
    return read;
  }

  storage::ChunkSummary summary;
  storage::ChunkHeaders headers;
  storage::ChunkBody body;
};

void require_round_trip(const OpenChunk& chunk) {
  storage::ChunkBuilder builder;
  for (size_t row = 0; row < chunk.summary.count; ++row) {
    const storage::ChunkHeaders::Row& header = chunk.headers.rows[row];
    builder.add(chunk.body.event(chunk.headers, row, {}), header.ts, chunk.summary.types[header.type].type,
                chunk.summary.subjects[header.subject].subject);
  }
  builder.sort_by_time();
  const OpenChunk again(builder.encode(), chunk.summary.count);
  for (size_t row = 0; row < chunk.summary.count; ++row) {
    const storage::ChunkBuilder::Row& added = builder.rows()[row];
    const storage::ChunkHeaders::Row& header = again.headers.rows[row];
    require(is_same_record(again.body.event(again.headers, row, {}), builder.event(added)) &&
                again.summary.types[header.type].type == added.type &&
                again.summary.subjects[header.subject].subject == added.subject,
            "a chunk gives back its events");
  }
}

void read_stacks(Bytes links, Bytes blob) {
  storage::decode_stack_links(storage::compress(links));
  std::vector<uint64_t> frames;
  std::vector<uint64_t> again;
  storage::decode_frames(blob, frames);
  storage::decode_frames(storage::encode_frames(frames), again);
  require(again == frames, "a stack gives back its frames");
}

void run_chunk(Bytes input) {
  ByteCursor in(input, "The input");
  const uint32_t count = in.u16();
  const std::vector<ByteBuffer> parts = split_parts(in.rest(), 5);
  const OpenChunk chunk({parts[0], storage::compress(parts[1]), storage::compress(parts[2])}, count);
  insist([&] { require_round_trip(chunk); });
  read_stacks(parts[3], parts[4]);
}

Seeds chunk_seeds() {
  const std::vector<storage::StackLink> links = {{100, 120, 1, 0, 44}, {200, 200, 5, 7, 48, 1, true, true}};
  Seeds seeds;
  for (const Events& story : sample_stories()) {
    storage::ChunkBuilder builder;
    for (const Event& event : story) {
      builder.add(event, Clock().to_nanos(event.raw_time), event.type.opcode, {event.pid, event.tid});
    }
    builder.sort_by_time();
    const storage::EncodedChunk encoded = builder.encode();
    const ByteBuffer parts =
        join_parts({encoded.summary, storage::decompress(encoded.headers), storage::decompress(encoded.body),
                    storage::decompress(storage::encode_stack_links(links)),
                    storage::encode_frames(std::vector<uint64_t>{0x40'1000, 0x7FFA'0000'1234})});
    seeds.push_back(ByteWriter().u16(static_cast<uint16_t>(story.size())).bytes(parts).take());
  }
  return seeds;
}

}  // namespace

const Target kChunkTarget = {"chunk", chunk_seeds, run_chunk};

}  // namespace etwlens::fuzz
