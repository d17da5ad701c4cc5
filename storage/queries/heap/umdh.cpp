#include "storage/queries/heap/umdh.h"

#include <map>

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/writers/owned_event.h"
#include "storage/trace/event_scan.h"

namespace etwlens::storage {
namespace {

constexpr uint16_t kTextEvent = 1;
constexpr uint8_t kTextVersion = 1;
constexpr uint32_t kPieceSize = 16U << 10;
constexpr std::string_view kOldSide = ".old";
constexpr std::string_view kNewSide = ".new";

struct Piece {
  heap::NumberBase base;
  uint32_t offset;
  Bytes bytes;
};

Piece piece_of(const Event& event) {
  ByteCursor cursor(event.payload, "A piece of a UMDH file");
  return {static_cast<heap::NumberBase>(cursor.u32()), cursor.u32(), cursor.take(cursor.u32())};
}

// Oldest first.
std::vector<heap::Assembly> find_files(TraceReader& reader) {
  std::map<Nanos, std::map<uint32_t, std::pair<EventId, size_t>>> pieces;  // by file, then by offset
  EventScan scan(reader, {.type = [](const TypeInfo& info) { return info.type.provider == providers::kUmdhText; }});
  while (const StoredEvent* const event = scan.next()) {
    const Piece piece = piece_of(event->record());
    pieces[event->ts()][piece.offset] = {event->id(), piece.bytes.size()};
  }
  std::vector<heap::Assembly> files;
  for (const auto& [ts, by_offset] : pieces) {
    heap::Assembly& file = files.emplace_back(heap::Assembly{.first = {by_offset.begin()->second.first, ts}});
    for (const auto& [offset, piece] : by_offset) {
      file.chunks.push_back(piece.first);
      file.size += piece.second;
    }
  }
  return files;
}

heap::UmdhFile parse(TraceReader& reader, const heap::Assembly& file) {
  ByteWriter text;
  for (const EventId id : file.chunks) text.bytes(umdh_bytes(reader.event(id).record()));
  const heap::NumberBase base = piece_of(reader.event(file.first.id).record()).base;
  return heap::parse_umdh(text.take(), base, reader.progress());
}

}  // namespace

void write_umdh_events(const ByteSource& file, heap::NumberBase base, int64_t raw_time,
                       const std::function<void(const Event&)>& sink) {
  for (uint32_t offset = 0; offset < file.size(); offset += kPieceSize) {
    const ByteBuffer piece = file.read(offset, kPieceSize);
    ByteWriter payload;
    payload.u32(static_cast<uint32_t>(base)).u32(offset).u32(static_cast<uint32_t>(piece.size())).bytes(piece);
    sink(writers::manifest_event({raw_time}, providers::kUmdhText, kTextEvent, kTextVersion, payload.take()));
  }
}

Bytes umdh_bytes(const Event& event) {
  return piece_of(event).bytes;
}

std::vector<SnapshotInfo> find_umdh_snapshots(TraceReader& reader) {
  const TraceInfo& trace = reader.info();
  std::vector<SnapshotInfo> snapshots;
  for (const heap::Assembly& stored : find_files(reader)) {
    const heap::UmdhFile file = parse(reader, stored);
    for (const heap::Snapshot& snapshot : file.snapshots) {
      const bool is_new_side = &snapshot != &file.snapshots.front();
      const std::string_view side = is_new_side ? kNewSide : kOldSide;
      snapshots.push_back(
          {.id = snapshot_id(trace.id, fmt::format("{}{}", stored.first.id, file.is_diff() ? side : "")),
           .trace = trace.id,
           .made_up = trace.made_up,
           .source = snapshot.source,
           .ts = stored.first.ts + (is_new_side ? 1 : 0),
           .time = file.time,
           .pid = file.pid,
           .process_name = file.process_name,
           .assembly = stored,
           .totals = totals_of(snapshot),
           .problem = snapshot.flaw});
    }
  }
  return snapshots;
}

heap::Snapshot load_umdh_snapshot(TraceReader& reader, const SnapshotInfo& info) {
  return std::move(parse(reader, info.assembly).snapshots.at(info.id.ends_with(kNewSide) ? 1 : 0));
}

}  // namespace etwlens::storage
