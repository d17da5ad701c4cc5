#include "storage/queries/heap/snapshots.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "decoder/events/providers.h"
#include "decoder/heap/stream_layout.h"
#include "decoder/heap/stream_parser.h"
#include "storage/queries/heap/umdh.h"
#include "storage/trace/event_scan.h"
#include "storage/trace/events_by_id.h"

namespace etwlens::storage {
namespace {

constexpr char kIdSeparator = '-';

bool is_of_snapshot(const TypeInfo& info) {
  return info.type.provider == providers::kHeapSnapshot;
}

template <typename Scan>
std::vector<heap::Assembly> assemble(Scan scan) {
  heap::Assembler assembler;
  while (const StoredEvent* const event = scan.next()) {
    const Process* const process = event->process();
    assembler.add(event->record(),
                  {event->id(), event->ts(), process != nullptr ? static_cast<int64_t>(process->id) : 0});
  }
  return assembler.assemble();
}

// Nothing for one that parse() refuses by its size.
ByteBuffer whole_stream(TraceReader& reader, const SnapshotInfo& info) {
  ByteBuffer stream;
  if (info.assembly.size > heap::kMaxStreamSize) return stream;
  stream.reserve(info.assembly.size);
  read_snapshot_stream(reader, info,
                       [&stream](Bytes piece) { stream.insert(stream.end(), piece.begin(), piece.end()); });
  return stream;
}

heap::Snapshot parse(const SnapshotInfo& info, Bytes stream) {
  if (info.assembly.size > heap::kMaxStreamSize) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The heap stream is larger than {} bytes.", heap::kMaxStreamSize),
                "Take the snapshot earlier, while the process has fewer blocks.");
  }
  heap::Snapshot snapshot = heap::parse_stream(stream);
  // A lost chunk is the cause of whatever the parser then misses.
  if (!info.assembly.flaw.empty()) snapshot.flaw = info.assembly.flaw;
  return snapshot;
}

SnapshotInfo describe(TraceReader& reader, const heap::Assembly& assembly) {
  const TraceInfo& trace = reader.info();
  SnapshotInfo info{.id = snapshot_id(trace.id, std::to_string(assembly.first.id)),
                    .trace = trace.id,
                    .made_up = trace.made_up,
                    .ts = assembly.first.ts,
                    .pid = assembly.pid,
                    .assembly = assembly};
  if (trace.kind != kHeapStreamTraceKind) info.time = trace.time_at(info.ts);
  if (const Process* const process = reader.index().processes.find(ProcessId{info.assembly.first.process})) {
    info.process = process->id;
    info.process_name = process->name;
  }
  const ByteBuffer stream = whole_stream(reader, info);
  try {
    const heap::Snapshot snapshot = parse(info, stream);
    info.totals = totals_of(snapshot);
    info.problem = snapshot.flaw;
  } catch (const Error& refusal) {
    info.problem = refusal.detail();
  }
  return info;
}

bool overlaps(const std::map<uint64_t, const Module*>& by_base, const Module& module) {
  const auto next = by_base.lower_bound(module.base);
  return (next != by_base.end() && module.contains(next->first)) ||
         (next != by_base.begin() && std::prev(next)->second->contains(module.base));
}

}  // namespace

std::vector<heap::Module> modules_at(const ModuleTimeline& timeline, ProcessId process, Nanos ts) {
  std::vector<const Module*> loaded;
  for (const Module& module : timeline.all()) {
    if (module.process == process && module.mapped.from <= ts) loaded.push_back(&module);
  }
  const auto recency = [ts](const Module* module) {
    return std::pair(module->mapped.contains(ts), module->mapped.from);
  };
  std::stable_sort(loaded.begin(), loaded.end(),
                   [&recency](const Module* a, const Module* b) { return recency(a) > recency(b); });
  std::map<uint64_t, const Module*> by_base;
  for (const Module* const module : loaded) {
    if (!overlaps(by_base, *module)) by_base.emplace(module->base, module);
  }
  std::vector<heap::Module> modules;
  modules.reserve(by_base.size());
  for (const auto& [base, module] : by_base) {
    modules.push_back({module->name, base, module->size, module->key, module->pdb, module->pdb_key, module->path});
  }
  return modules;
}

SnapshotTotals totals_of(const heap::Snapshot& snapshot) {
  SnapshotTotals totals{.live = snapshot.total(), .overhead = snapshot.overhead};
  if (snapshot.knows_committed()) totals.committed = snapshot.committed();
  if (snapshot.lists_blocks()) totals.heaps = snapshot.heaps.size();
  return totals;
}

std::vector<SnapshotInfo> find_snapshots(TraceReader& reader, std::span<const SnapshotInfo> known) {
  if (reader.info().kind == kUmdhTraceKind) return find_umdh_snapshots(reader);
  std::vector<heap::Assembly> assemblies = assemble(EventScan(reader, {.type = is_of_snapshot}));
  if (assemblies.size() > kMaxSnapshots) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The trace has more than {} heap snapshots.", kMaxSnapshots),
                "Record a shorter trace, or take snapshots less often.");
  }
  std::map<EventId, const SnapshotInfo*> known_by_event;
  for (const SnapshotInfo& info : known) known_by_event[info.assembly.first.id] = &info;
  std::vector<SnapshotInfo> snapshots;
  for (const heap::Assembly& assembly : assemblies) {
    reader.progress().report(snapshots.size(), assemblies.size());
    const auto same = known_by_event.find(assembly.first.id);
    const bool is_known = same != known_by_event.end() && same->second->assembly.chunks == assembly.chunks &&
                          same->second->assembly.flaw == assembly.flaw && !same->second->process_name.empty();
    snapshots.push_back(is_known ? *same->second : describe(reader, assembly));
  }
  return snapshots;
}

std::string snapshot_id(const std::string& trace, const std::string& key) {
  return trace + kIdSeparator + key;
}

std::vector<SnapshotInfo> find_later_snapshots(TraceReader& reader, uint32_t pid, EventId after) {
  std::vector<SnapshotInfo> snapshots;
  for (heap::Assembly& assembly : assemble(EventsById(reader, {.pid = pid, .type = is_of_snapshot}, after))) {
    snapshots.push_back(describe(reader, assembly));
  }
  return snapshots;
}

std::string trace_of_snapshot(const std::string& id) {
  return id.substr(0, id.rfind(kIdSeparator));
}

void read_snapshot_stream(TraceReader& reader, const SnapshotInfo& info, const std::function<void(Bytes)>& sink) {
  for (const EventId id : info.assembly.chunks) {
    reader.progress().check();
    const StoredEvent event = reader.event(id);
    const Event record = event.record();
    sink(info.source == heap::Source::kStream ? heap::chunk_bytes(record).value_or(Bytes()) : umdh_bytes(record));
  }
}

heap::Snapshot load_snapshot(TraceReader& reader, const SnapshotInfo& info) {
  if (reader.info().kind == kUmdhTraceKind) return load_umdh_snapshot(reader, info);
  heap::Snapshot snapshot = parse(info, whole_stream(reader, info));
  if (info.process) snapshot.modules = modules_at(reader.index().modules, *info.process, info.assembly.first.ts);
  return snapshot;
}

}  // namespace etwlens::storage
