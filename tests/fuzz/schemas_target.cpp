#include <array>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/events/builtin/builtin_schemas.h"
#include "decoder/events/providers.h"
#include "decoder/redaction/redactor.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/sample_events.h"
#include "tests/fuzz/target.h"

// The input is a byte that chooses the kind of schema, and then a payload and the schema.
namespace etwlens::fuzz {
namespace {

enum class SchemaKind : uint8_t { kBuiltIn, kTraceLogging, kManifest, kEventSource, kEventInfo, kRawItems, kCount };

const std::vector<EventType>& builtin_types() {
  static const std::vector<EventType> types = [] {
    std::vector<EventType> all;
    for (const auto& [guid, provider] : events::builtin_schemas()) {
      for (const auto& [key, schema] : provider.events) {
        EventType& type = all.emplace_back(EventType{.provider = guid, .version = key.version, .kind = key.kind});
        if (key.kind == EventKind::kClassic) {
          type.opcode = static_cast<uint8_t>(key.id);
        } else {
          type.id = key.id;
        }
      }
    }
    return all;
  }();
  return types;
}

// An item of TraceLogging starts with its own size.
ByteBuffer sized_item(Bytes content) {
  return ByteWriter().u16(static_cast<uint16_t>(content.size() + sizeof(uint16_t))).bytes(content).take();
}

// What one trace knows of its events.
class Schemas {
 public:
  void learn(const Event& event) {
    catalog_.learn(event);
    redactor_.schemas().learn(event);
  }

  void add_manifest(Bytes file) {
    events::looks_like_manifest(file);
    const std::shared_ptr<const events::Manifest> manifest = events::parse_manifest(file);
    for (const events::ManifestProvider& provider : providers_of(*manifest)) require_text(provider.name);
    catalog_.add(manifest);
    redactor_.schemas().add(manifest);
  }

  void examine(const Event& event) {
    examine_event(catalog_, event);
    insist([&] {
      redaction::Removals removals;
      redactor_.study(event);
      redactor_.redact(event, removals);
    });
  }

 private:
  events::SchemaCatalog catalog_;
  redaction::Redactor redactor_;
};

writers::OwnedEvent manifest_chunk(Bytes text, uint16_t number) {
  constexpr std::array<uint8_t, 4> kXmlChunk = {1, 1, 0, 0x5B};
  const EventType type{.provider = kSampleProvider, .id = 0xFFFE, .opcode = 0xFE, .kind = EventKind::kManifest};
  return {{}, type, ByteWriter().bytes(kXmlChunk).u16(2).u16(number).bytes(text).take()};
}

void run_schemas(Bytes input) {
  ByteCursor in(input, "The input");
  const auto kind = static_cast<SchemaKind>(in.u8() % static_cast<uint8_t>(SchemaKind::kCount));
  const writers::At at{.pointer_size = static_cast<uint8_t>(in.u8() % 2 == 0 ? 8 : 4)};
  const std::vector<ByteBuffer> parts = split_parts(in.rest(), 3);
  writers::OwnedEvent event = manifest_event(at, kSampleProvider, 1, 0, parts[0]);
  Schemas schemas;
  switch (kind) {
    case SchemaKind::kBuiltIn:
      event = {at, builtin_types()[ByteCursor(parts[1], "The input").u16() % builtin_types().size()], parts[0]};
      break;
    case SchemaKind::kTraceLogging:
      event = event.with_item(ExtendedType::kTraceLoggingSchema, sized_item(parts[1]))
                  .with_item(ExtendedType::kProviderTraits, sized_item(parts[2]));
      break;
    case SchemaKind::kManifest: schemas.add_manifest(parts[1]); break;
    case SchemaKind::kEventSource:
      schemas.learn(manifest_chunk(parts[2], 1));
      schemas.learn(manifest_chunk(parts[1], 0));
      break;
    case SchemaKind::kEventInfo:
      schemas.learn(classic_event(at, providers::kEventMetadata, 32, 0, parts[1]));
      schemas.learn(classic_event(at, providers::kEventMetadata, 33, 0, parts[2]));
      break;
    default: event.extended = parts[1];
  }
  schemas.examine(event);
}

// A TRACE_EVENT_INFO for sample_order(). All its names are one string.
ByteBuffer sample_event_info() {
  constexpr uint32_t kText = 112 + 5 * 24;
  ByteWriter out;
  out.write(kSampleProvider).write(Guid{}).u16(1).fill(3).u8(1).fill(10).u32(0).u32(kText).fill(12);
  out.u32(kText).u32(kText).u32(kText).fill(20).u32(5).u32(3).u32(0);
  const auto property = [&out](uint32_t flags, uint16_t in_type, uint16_t out_type, uint16_t count, uint16_t length) {
    out.u32(flags).u32(kText).u16(in_type).u16(out_type).u32(kText).u16(count).u16(length).u32(0);
  };
  property(0, 6, 0, 1, 0);
  property(5, 3, 2, 0, 0);
  property(0, 7, 32, 1, 0);
  property(0, 4, 0, 1, 0);
  property(2, 1, 0, 1, 3);
  return out.utf16_string("A%1").take();
}

ByteBuffer sample_map_info() {
  constexpr uint32_t kText = 24;
  return ByteWriter()
      .write(kSampleProvider)
      .u32(kText)
      .u32(1)
      .u32(1)
      .u32(0)
      .u32(kText)
      .u32(1)
      .utf16_string("A%1")
      .take();
}

Seeds schema_seeds() {
  Seeds seeds;
  const auto add = [&seeds](SchemaKind kind, const std::vector<ByteBuffer>& parts) {
    seeds.push_back(ByteWriter().write(kind).u8(0).bytes(join_parts(parts)).take());
  };
  // Zeros end every text and empty every array, so the last field is reached.
  for (size_t index = 0; index < builtin_types().size(); ++index) {
    add(SchemaKind::kBuiltIn, {ByteBuffer(160), ByteWriter().u16(static_cast<uint16_t>(index)).take()});
  }
  for (uint8_t in_type = 1; in_type < 26; ++in_type) {
    ByteWriter schema;
    schema.u8(0).narrow_string("E").narrow_string("n").u8(6).narrow_string("list").u8(0xD8).u8(1);
    schema.narrow_string("x").u8(in_type | 0x80).u8(0);
    add(SchemaKind::kTraceLogging, {ByteWriter().u16(1).u16(1).u16(2).fill(18).take(), schema.take(), {'P', 0}});
  }
  add(SchemaKind::kManifest, {sample_order(), text_bytes(sample_manifest())});
  add(SchemaKind::kEventSource, {sample_order(), text_bytes(sample_manifest())});
  add(SchemaKind::kEventInfo, {sample_order(), sample_event_info(), sample_map_info()});
  for (uint16_t item = 1; item <= static_cast<uint16_t>(ExtendedType::kStackKey64); ++item) {
    ByteBuffer chain;
    append_extended_item(chain, ExtendedType{item}, ByteBuffer(16, 1));
    add(SchemaKind::kRawItems, {{}, chain});
  }
  return seeds;
}

}  // namespace

const Target kSchemasTarget = {"schemas", schema_seeds, run_schemas};

}  // namespace etwlens::fuzz
