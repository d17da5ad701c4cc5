#include "storage/trace/trace_index.h"

#include <algorithm>
#include <unordered_map>

#include "storage/trace/chunk_reader.h"
#include "storage/trace/trace_file.h"

namespace etwlens::storage {
namespace {

std::vector<Sighting> first_sightings(const std::vector<ChunkSummary>& chunks) {
  std::vector<Sighting> sightings;
  std::unordered_map<uint64_t, size_t> positions;
  for (const ChunkSummary& chunk : chunks) {
    for (const Sighting& sighting : chunk.subjects) {
      const auto [entry, is_new] = positions.try_emplace(std::bit_cast<uint64_t>(sighting.subject), sightings.size());
      if (is_new) sightings.push_back(sighting);
      Nanos& first_ts = sightings[entry->second].first_ts;
      first_ts = std::min(first_ts, sighting.first_ts);
    }
  }
  return sightings;
}

std::vector<StackLinkSpan> load_stack_link_spans(sqlite::Database& database) {
  std::vector<StackLinkSpan> spans;
  for (auto row = database.prepare("SELECT chunk, first_ts, last_ts FROM stack_links ORDER BY 2"); row.step();) {
    const Nanos last_ts = row.integer(2);
    spans.push_back(
        {row.integer(0), row.integer(1), last_ts, spans.empty() ? last_ts : std::max(spans.back().reach, last_ts)});
  }
  return spans;
}

void learn_schemas(sqlite::Database& database, const std::vector<StoredType>& types, TraceIndex& index) {
  const auto carries_schema = [&types](const TypeCount& entry) {
    return events::SchemaCatalog::carries_schema(types[entry.type].type);
  };
  ChunkReader reader(database, index.clocks);
  for (const ChunkSummary& chunk : index.chunks) {
    if (std::ranges::none_of(chunk.types, carries_schema)) continue;
    const std::shared_ptr<const ChunkHeaders> headers = reader.headers(chunk);
    const std::shared_ptr<const ChunkBody> body = reader.body(chunk);
    for (size_t row = 0; row < chunk.count; ++row) {
      const TypeCount& entry = chunk.types[headers->rows[row].type];
      if (carries_schema(entry)) index.schemas.learn(body->event(chunk, *headers, row, types[entry.type].type));
    }
  }
}

}  // namespace

TraceIndex::TraceIndex(sqlite::Database& database, const TraceInfo& info,
                       std::span<const std::shared_ptr<const events::Manifest>> manifests)
    : clocks(load_clocks(database)), stack_links(load_stack_link_spans(database)) {
  const std::vector<StoredType> stored_types = load_types(database);
  chunks = load_chunk_summaries(database, stored_types.size(), clocks.size());
  for (const ChunkSummary& chunk : chunks) earliest_first.push_back(&chunk);
  latest_first = earliest_first;
  std::ranges::sort(earliest_first, {}, &ChunkSummary::first_ts);
  std::ranges::sort(latest_first, std::ranges::greater(), &ChunkSummary::last_ts);

  learn_schemas(database, stored_types, *this);
  for (const auto& manifest : manifests) schemas.add(manifest);
  for (const auto& [type, naming] : stored_types) {
    events::EventNames names = schemas.names_of({.type = type, .extended = naming});
    types.push_back({type, type.provider.to_string(), std::move(names.provider_name), std::move(names.name)});
  }

  std::vector<Sighting> sightings = first_sightings(chunks);
  threads = ThreadTimeline(database, sightings);
  for (auto& [subject, first_ts] : sightings) subject.pid = pid_of(subject, first_ts);
  processes = ProcessTimeline(database, sightings);
  modules = ModuleTimeline(database, processes, info.pointer_size);
}

uint32_t TraceIndex::pid_of(Subject subject, Nanos ts) const {
  if (subject.pid != kNoId || subject.tid == kNoId) return subject.pid;
  const Thread* const thread = threads.at(subject.tid, ts);
  return thread != nullptr ? thread->pid : kNoId;
}

}  // namespace etwlens::storage
