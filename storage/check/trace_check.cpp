#include "storage/check/trace_check.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "storage/chunks/stack_links.h"
#include "storage/sqlite/failures.h"
#include "storage/trace/trace_index.h"

namespace etwlens::storage {
namespace {

bool fits_summary(const ChunkHeaders& headers, const ChunkSummary& summary) {
  std::vector<uint32_t> by_type(summary.types.size());
  std::vector<uint32_t> by_subject(summary.subjects.size());
  for (const ChunkHeaders::Row& row : headers.rows) {
    ++by_type[row.type];
    if (by_subject[row.subject]++ == 0 && row.ts != summary.subjects[row.subject].first_ts) return false;
  }
  return std::ranges::is_sorted(headers.rows, {}, &ChunkHeaders::Row::ts) &&
         headers.rows.front().ts == summary.first_ts && headers.rows.back().ts == summary.last_ts &&
         std::ranges::equal(by_type, summary.types, {}, {}, &TypeCount::count) &&
         std::ranges::equal(by_subject, summary.subjects, {}, {}, &Sighting::count);
}

void check_chunks(sqlite::Database& file, const TraceIndex& index) {
  const TraceInfo& info = index.info;
  ChunkReader reader(file);
  uint64_t events = 0;
  EventId last_id = 0;
  for (const auto& chunk : index.chunks) {
    const bool has_its_place = chunk->first_id > last_id && chunk->last_id() <= info.last_event_id &&
                               chunk->first_ts >= info.first_ts && chunk->last_ts <= info.last_ts;
    if (!has_its_place || !fits_summary(*reader.headers(*chunk), *chunk)) {
      sqlite::throw_damaged(fmt::format("The events from id {} on disagree with their summary.", chunk->first_id));
    }
    reader.body(*chunk);
    events += chunk->count;
    last_id = chunk->last_id();
  }
  // Ids have gaps only where events expired.
  const uint64_t expected = info.whole_from ? info.events : static_cast<uint64_t>(info.last_event_id);
  if (events != expected || events != info.events) {
    sqlite::throw_damaged(
        fmt::format("It holds {} events, and should hold {}.", events, events != expected ? expected : info.events));
  }
  if (file.integer("SELECT count(*) FROM chunk_data") != std::ssize(index.chunks)) {
    sqlite::throw_damaged("It holds events that have no summary.");
  }
}

// Gives their ids, in order.
std::vector<uint64_t> check_stack_parts(sqlite::Database& file) {
  std::vector<uint64_t> parts;
  std::vector<uint64_t> frames;
  for (auto row = file.prepare("SELECT id, frames FROM stack_parts ORDER BY id"); row.step(); frames.clear()) {
    decode_frames(row.blob(1), frames);
    parts.push_back(row.integer<uint64_t>(0));
  }
  return parts;
}

void check_stacks(sqlite::Database& file) {
  const std::vector<uint64_t> parts = check_stack_parts(file);
  const auto require_part = [&parts](uint64_t part) {
    if (!std::ranges::binary_search(parts, part)) sqlite::throw_damaged("The frames of a stack are missing.");
  };
  for (auto row = file.prepare("SELECT part FROM stack_keys"); row.step();) require_part(row.integer<uint64_t>(0));
  for (auto row = file.prepare("SELECT first_ts, last_ts, links FROM stack_links"); row.step();) {
    const std::vector<StackLink> links = decode_stack_links(row.blob(2));
    if (links.empty() || !std::ranges::is_sorted(links, {}, &StackLink::event_ts) ||
        links.front().event_ts != row.integer(0) || links.back().event_ts != row.integer(1)) {
      sqlite::throw_damaged("A list of stacks disagrees with its range of time.");
    }
    for (const StackLink& link : links) {
      if (!link.is_key) require_part(link.part);
    }
  }
}

}  // namespace

TraceInfo check_trace_contents(sqlite::Database& file) {
  const TraceIndex index(file, {}, nullptr);
  check_chunks(file, index);
  check_stacks(file);
  return index.info;
}

}  // namespace etwlens::storage
