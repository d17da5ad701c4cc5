#include "storage/ingest/type_table.h"

#include <utility>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/hash.h"
#include "decoder/events/extended_items.h"
#include "decoder/events/state_records.h"

namespace etwlens::storage {
namespace {

// The extended items that tell self-describing events apart, whose ids are mostly 0.
struct Naming {
  std::string_view schema;
  std::string_view traits;

  explicit Naming(Bytes extended) {
    if (extended.empty()) return;
    schema = as_text(find_extended_item(extended, ExtendedType::kTraceLoggingSchema).value_or(Bytes{}));
    traits = as_text(find_extended_item(extended, ExtendedType::kProviderTraits).value_or(Bytes{}));
  }

  ByteBuffer to_chain() const {
    ByteBuffer chain;
    if (!schema.empty()) append_extended_item(chain, ExtendedType::kTraceLoggingSchema, as_bytes(schema));
    if (!traits.empty()) append_extended_item(chain, ExtendedType::kProviderTraits, as_bytes(traits));
    return chain;
  }

  friend bool operator==(const Naming&, const Naming&) = default;
};

uint64_t hash_of(const EventType& type, const Naming& naming) {
  uint64_t hash = 0;
  const auto mix = [&hash](uint64_t value) { hash = std::rotl((hash ^ value) * kGoldenRatio, 29); };
  mix(load<uint64_t>(type.provider.bytes.data()));
  mix(load<uint64_t>(&type.provider.bytes[8]));
  mix(type.keyword);
  mix(std::bit_cast<uint64_t>(std::array{type.id, type.version, type.task, type.flags}));
  mix(std::bit_cast<uint32_t>(std::array{type.opcode, type.level, type.channel, type.pointer_size}) |
      uint64_t{type.property} << 32);
  for (const std::string_view item : {naming.schema, naming.traits}) {
    if (!item.empty()) mix(std::hash<std::string_view>{}(item));
  }
  return hash;
}

}  // namespace

TypeTable::TypeTable(sqlite::Database& database) : database_(database) {
  for (StoredType& stored : load_types(database)) remember(std::move(stored));
}

TypeId TypeTable::id_of(const Event& event) {
  const Naming naming(event.extended);
  const auto fits = [&](TypeId id) {
    return entries_[id].stored.type == event.type && Naming(entries_[id].stored.naming) == naming;
  };
  if (!entries_.empty() && fits(previous_)) return previous_;
  const uint64_t hash = hash_of(event.type, naming);
  for (auto found = by_hash_.find(hash); found != by_hash_.end() && found->first == hash; ++found) {
    if (fits(found->second)) return previous_ = found->second;
  }

  if (entries_.size() >= kMaxEventTypes || naming_bytes_ > kMaxNamingBytes) {
    throw Error(ErrorCode::kTooLarge,
                fmt::format("The trace has more than {} types of event, or more than {} MiB of event schemas.",
                            kMaxEventTypes, kMaxNamingBytes >> 20),
                "Real recordings stay far below this, so the file is probably damaged. Copy or record it again.");
  }
  StoredType stored{event.type, naming.to_chain()};
  append_type(database_, entries_.size(), stored);
  return previous_ = remember(std::move(stored));
}

TypeId TypeTable::remember(StoredType stored) {
  const auto id = static_cast<TypeId>(entries_.size());
  const EventType type = stored.type;
  naming_bytes_ += stored.naming.size();
  by_hash_.emplace(hash_of(type, Naming(stored.naming)), id);
  entries_.push_back({std::move(stored), events::SubjectLocator(type), stream_of(type), events::is_state_record(type)});
  return id;
}

}  // namespace etwlens::storage
