#include "decoder/events/sources/event_source_manifests.h"

#include "decoder/base/error.h"
#include "decoder/events/builtin/layout.h"
#include "decoder/events/manifest.h"

namespace etwlens::events {
namespace {

constexpr uint16_t kChunkEventId = 0xFFFE;

struct ChunkHead {
  uint8_t format;
  uint8_t major_version;
  uint8_t minor_version;
  uint8_t magic;
  uint16_t chunk_count;
  uint16_t chunk_number;
};

constexpr uint8_t kXmlFormat = 1;
constexpr uint8_t kMagic = 0x5B;

// Chunks whose fellows were lost would wait for ever, so all are dropped at this size.
constexpr size_t kMaxUnfinishedBytes = 2 * kMaxManifestBytes;
// What keeping a chunk costs, even an empty one.
constexpr size_t kChunkOverhead = 256;

}  // namespace

bool EventSourceManifests::is_chunk(const EventType& type) {
  constexpr uint8_t kChunkOpcode = 0xFE;
  return type.kind == EventKind::kManifest && type.id == kChunkEventId && type.opcode == kChunkOpcode;
}

const EventSchema& EventSourceManifests::chunk_schema() {
  static const EventSchema schema = {
      "ManifestData",
      parse_layout("Format:u8 MajorVersion:u8 MinorVersion:u8 Magic:u8 TotalChunks:u16 ChunkNumber:u16 Text:str(*)")
          .at(0)};
  return schema;
}

void EventSourceManifests::add_chunk(const Event& event) {
  if (event.payload.size() < sizeof(ChunkHead)) return;
  const auto head = load<ChunkHead>(event.payload.data());
  if (head.format != kXmlFormat || head.magic != kMagic || head.chunk_number >= head.chunk_count) return;
  if (unfinished_bytes_ > kMaxUnfinishedBytes) {
    unfinished_.clear();
    unfinished_bytes_ = 0;
  }

  const Writing writing = {event.type.provider, event.pid, head.chunk_count};
  auto& chunks = unfinished_[writing];
  const std::string_view part = as_text(event.payload.subspan(sizeof(ChunkHead)));
  if (chunks.emplace(head.chunk_number, part).second) unfinished_bytes_ += part.size() + kChunkOverhead;
  if (chunks.size() < head.chunk_count) return;

  std::string text;
  for (const auto& [number, chunk] : chunks) text += chunk;
  unfinished_.erase(writing);
  unfinished_bytes_ -= text.size() + head.chunk_count * kChunkOverhead;
  adopt(event.type.provider, std::move(text));
}

// Processes may run different releases of a provider. Releases add events, so the longest manifest is taken.
void EventSourceManifests::adopt(const Guid& provider, std::string text) {
  std::string& adopted = adopted_texts_[provider];
  if (text.size() < adopted.size() || (text.size() == adopted.size() && text <= adopted)) return;
  try {
    const std::shared_ptr<const Manifest> manifest = parse_manifest(as_bytes(text));
    const auto own = manifest->providers.find(provider);
    if (own == manifest->providers.end()) return;
    schemas_.insert_or_assign(provider, own->second);
    adopted = std::move(text);
  } catch (const Error&) {
    // The events that it describes stay raw, and each of them says so.
    return;
  }
}

}  // namespace etwlens::events
