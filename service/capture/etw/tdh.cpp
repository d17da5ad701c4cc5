#include "service/capture/etw/tdh.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"

namespace etwlens::etw {
namespace {

constexpr uint32_t kMaxSchemaBytes = 256 << 10;
constexpr uint32_t kMaxProviderListBytes = 16 << 20;
// What is asked for can grow between two calls.
constexpr int kMaxTries = 4;

constexpr uint8_t kEventInfoOpcode = 32;
constexpr uint8_t kMapInfoOpcode = 33;
// Within TRACE_EVENT_INFO.
constexpr size_t kPropertyCountOffset = 100;
constexpr size_t kPropertiesOffset = 112;

// EVENT_PROPERTY_INFO.
struct Property {
  static constexpr uint32_t kStructOrCustomSchema = 0x81;

  uint32_t flags;
  uint32_t name_at;
  uint32_t types;
  uint32_t map_name_at;
  uint64_t extents_and_tags;
};

// TRACE_PROVIDER_INFO.
struct ProviderEntry {
  Guid guid;
  uint32_t schema_source;
  uint32_t name_at;
};

// Each call is first asked for its size. Empty on failure.
template <typename Call>
ByteBuffer fetch(uint32_t limit, const Call& call) {
  ByteBuffer reply;
  for (int tries = 0; tries < kMaxTries; ++tries) {
    auto size = static_cast<uint32_t>(reply.size());
    const Status status = call(reply, size);
    if (status == Status::kSuccess) return reply;
    if (status != Status::kInsufficientBuffer || size > limit) break;
    reply.assign(size, 0);
  }
  return {};
}

std::string string_at(Bytes reply, uint32_t offset) {
  ByteCursor cursor(reply, "A reply of TDH");
  cursor.seek(offset);
  return cursor.utf16_string();
}

std::vector<std::string> map_names_in(Bytes info) {
  ByteCursor cursor(info, "A schema from TDH");
  cursor.seek(kPropertyCountOffset);
  const uint32_t count = cursor.u32();
  cursor.seek(kPropertiesOffset);
  std::vector<std::string> names;
  for (uint32_t index = 0; index < count; ++index) {
    const auto property = cursor.read<Property>();
    if ((property.flags & Property::kStructOrCustomSchema) != 0 || property.map_name_at == 0) continue;
    names.push_back(string_at(info, property.map_name_at));
  }
  return names;
}

}  // namespace

std::vector<capture::NamedProvider> list_providers(EtwApi& api) {
  const ByteBuffer list = fetch(
      kMaxProviderListBytes, [&api](MutableBytes into, uint32_t& size) { return api.enumerate_providers(into, size); });
  if (list.empty()) return {};
  ByteCursor cursor(list, "Windows' list of providers");
  const uint32_t count = cursor.u32();
  cursor.skip(sizeof(uint32_t));
  std::vector<capture::NamedProvider> providers;
  while (providers.size() < count) {
    const auto entry = cursor.read<ProviderEntry>();
    providers.push_back({string_at(list, entry.name_at), entry.guid});
  }
  return providers;
}

std::vector<writers::OwnedEvent> TdhSchemas::describe(const EventRecord& record) {
  const ByteBuffer info = fetch(
      kMaxSchemaBytes, [&](MutableBytes into, uint32_t& size) { return api_.event_information(record, into, size); });
  if (info.empty()) return {};
  std::vector<writers::OwnedEvent> records;
  const auto add = [&](uint8_t opcode, ByteBuffer payload) {
    records.push_back(
        writers::classic_event({record.header.time}, providers::kEventMetadata, opcode, 0, std::move(payload)));
  };
  for (const std::string& name : map_names_in(info)) {
    if (!known_maps_.emplace(record.header.provider, name).second) continue;
    const ByteBuffer map = fetch(kMaxSchemaBytes, [&](MutableBytes into, uint32_t& size) {
      return api_.event_map_information(record, utf8_to_utf16(name), into, size);
    });
    if (!map.empty()) add(kMapInfoOpcode, ByteWriter().write(record.header.provider).bytes(map).take());
  }
  add(kEventInfoOpcode, info);
  return records;
}

}  // namespace etwlens::etw
