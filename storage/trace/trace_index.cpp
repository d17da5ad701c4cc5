#include "storage/trace/trace_index.h"

#include <algorithm>

#include "storage/trace/own_files.h"

namespace etwlens::storage {
namespace {

std::vector<StackLinkSpan> load_stack_link_spans(sqlite::Database& database) {
  std::vector<StackLinkSpan> spans;
  for (auto row = database.prepare("SELECT chunk, first_ts, last_ts FROM stack_links ORDER BY 2"); row.step();) {
    const Nanos last_ts = row.integer(2);
    const Nanos reach = spans.empty() ? last_ts : std::max(spans.back().reach, last_ts);
    spans.push_back({row.integer(0), row.integer(1), last_ts, reach});
  }
  return spans;
}

std::shared_ptr<const events::SchemaCatalog> learn_schemas(sqlite::Database& database, const TraceIndex& index) {
  auto schemas = std::make_shared<events::SchemaCatalog>();
  ChunkReader reader(database);
  for (const auto& chunk : index.chunks) {
    if (chunk->stream != Stream::kSchemas) continue;
    const std::shared_ptr<const ChunkHeaders> headers = reader.headers(*chunk);
    const std::shared_ptr<const ChunkBody> body = reader.body(*chunk);
    for (size_t row = 0; row < chunk->count; ++row) {
      const TypeId type = chunk->types[headers->rows[row].type].type;
      schemas->learn(body->event(*headers, row, index.stored_types[type].type));
    }
  }
  for (const auto& manifest : index.manifests) schemas->add(manifest);
  for (const ByteBuffer& file : own_manifests(database)) schemas->add(events::parse_manifest(file));
  return schemas;
}

}  // namespace

TraceIndex::TraceIndex(sqlite::Database& database, Manifests uploaded, const TraceIndex* earlier)
    : info(load_trace_info(database)),
      manifests(std::move(uploaded)),
      stored_types(load_types(database)),
      chunks(
          load_chunk_summaries(database, stored_types.size(), earlier != nullptr ? earlier->chunks : ChunkSummaries())),
      state(database, chunks, info.pointer_size, earlier != nullptr ? &earlier->state : nullptr),
      stack_links(load_stack_link_spans(database)) {
  for (const auto& chunk : chunks) earliest_first.push_back(chunk.get());
  latest_first = earliest_first;
  std::ranges::sort(earliest_first, {}, &ChunkSummary::first_ts);
  std::ranges::sort(latest_first, std::ranges::greater(), &ChunkSummary::last_ts);

  const bool same_schemas = earlier != nullptr && earlier->manifests == manifests &&
                            earlier->stream_revision(Stream::kSchemas) == stream_revision(Stream::kSchemas);
  schemas = same_schemas ? earlier->schemas : learn_schemas(database, *this);
  for (const auto& [type, naming] : stored_types) {
    events::EventNames names = schemas->names_of({.type = type, .extended = naming});
    types.push_back({type, type.provider.to_string(), std::move(names.provider_name), std::move(names.name)});
  }
}

std::string TraceIndex::stream_revision(Stream stream) const {
  size_t count = 0;
  EventId newest = 0;
  for (const auto& chunk : chunks) {
    if (chunk->stream != stream) continue;
    ++count;
    newest = chunk->first_id;
  }
  return std::to_string(count) + '@' + std::to_string(newest);
}

}  // namespace etwlens::storage
