#include "storage/state/timelines.h"

#include <algorithm>

#include "storage/trace/trace_file.h"

namespace etwlens::storage {

StateTimelines::StateTimelines(sqlite::Database& database, const ChunkSummaries& chunks, uint32_t pointer_size,
                               const StateTimelines* earlier)
    : marks_{database.integer("SELECT prunings FROM derived"),
             database.integer("SELECT max(rowid) FROM process_records"),
             database.integer("SELECT max(rowid) FROM thread_records"),
             database.integer("SELECT max(rowid) FROM image_records"), chunks.empty() ? 0 : chunks.back()->first_id} {
  if (earlier != nullptr && earlier->marks_.prunings != marks_.prunings) earlier = nullptr;
  note_sightings(chunks, earlier);
  learn_drives(database, chunks, earlier);
  const auto unchanged = [&](int64_t Marks::*mark) {
    return earlier != nullptr && earlier->marks_.*mark == marks_.*mark;
  };

  if (unchanged(&Marks::thread_row) && unchanged(&Marks::process_row) && earlier->sightings_ == sightings_) {
    threads_ = earlier->threads_;
    processes_ = earlier->processes_;
  } else {
    std::vector<Sighting> sightings;
    sightings.reserve(sightings_->size());
    for (const auto& [subject, first_ts] : *sightings_)
      sightings.push_back({std::bit_cast<Subject>(subject), first_ts});
    threads_ = std::make_shared<const ThreadTimeline>(database, sightings);
    for (auto& [subject, first_ts, count] : sightings) subject.pid = threads_->pid_of(subject, first_ts);
    processes_ = std::make_shared<const ProcessTimeline>(database, sightings);
  }

  const bool same_modules = unchanged(&Marks::image_row) && unchanged(&Marks::process_row) &&
                            earlier->processes().all().size() == processes().all().size() &&
                            earlier->drives_ == drives_;
  modules_ = same_modules ? earlier->modules_
                          : std::make_shared<const ModuleTimeline>(database, processes(), pointer_size, drives_);
}

void StateTimelines::learn_drives(sqlite::Database& database, const ChunkSummaries& chunks,
                                  const StateTimelines* earlier) {
  if (earlier != nullptr) drives_ = earlier->drives_;
  std::vector<StoredType> types;
  const auto carries_mapping = [&types](const TypeCount& entry) {
    return events::DriveMap::carries_mapping(types[entry.type].type);
  };
  ChunkReader reader(database);
  for (const auto& chunk : chunks) {
    if (chunk->stream != Stream::kMachine || (earlier != nullptr && chunk->first_id <= earlier->marks_.last_chunk))
      continue;
    if (types.empty()) types = load_types(database);
    if (std::ranges::none_of(chunk->types, carries_mapping)) continue;
    const std::shared_ptr<const ChunkHeaders> headers = reader.headers(*chunk);
    const std::shared_ptr<const ChunkBody> body = reader.body(*chunk);
    for (size_t row = 0; row < chunk->count; ++row) {
      drives_.learn(body->event(*headers, row, types[chunk->types[headers->rows[row].type].type].type));
    }
  }
}

// Keeps the earlier map itself unless a new chunk adds to it.
void StateTimelines::note_sightings(const ChunkSummaries& chunks, const StateTimelines* earlier) {
  sightings_ = earlier != nullptr ? earlier->sightings_ : std::make_shared<const FirstSightings>();
  std::shared_ptr<FirstSightings> own;
  for (const auto& chunk : chunks) {
    if (earlier != nullptr && chunk->first_id <= earlier->marks_.last_chunk) continue;
    for (const auto& [subject, first_ts, count] : chunk->subjects) {
      const auto known = sightings_->find(std::bit_cast<uint64_t>(subject));
      if (known != sightings_->end() && known->second <= first_ts) continue;
      if (!own) sightings_ = own = std::make_shared<FirstSightings>(*sightings_);
      (*own)[std::bit_cast<uint64_t>(subject)] = first_ts;
    }
  }
}

}  // namespace etwlens::storage
