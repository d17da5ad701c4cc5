#include "storage/store.h"

#include <algorithm>
#include <set>

#include "storage/folder_layout.h"
#include "storage/ingest/trace_writer.h"
#include "storage/ingest/upgrade.h"
#include "storage/names.h"
#include "storage/queries/heap/catalog.h"
#include "storage/symbols/library.h"
#include "storage/trace/trace_paths.h"

namespace etwlens::storage {
namespace {

constexpr std::string_view kLatest = "latest";
constexpr std::string_view kLive = "live";

std::string prepared_folder(const std::string& folder) {
  const std::string absolute = os::absolute_path(folder);
  os::create_private_folder(absolute);
  return absolute;
}

bool is_trace_id(std::string_view text) {
  return is_random_id(text, kTraceIdLetter);
}

void check_trace_name(const std::string& name) {
  check_name(name);
  if (name == kLatest || name == kLive) {
    throw Error(ErrorCode::kInvalidArgument, "The name \"" + name + "\" is reserved: it stands for a changing trace.",
                "Choose another name.");
  }
}

}  // namespace

Store::Store(const std::string& folder) : Store(folder, {}) {}

Store::Store(const std::string& folder, SymbolSettings symbols)
    : folder_(prepared_folder(folder)),
      lock_(folder_),
      catalog_(os::join(folder_, kCatalogFileName)),
      scratch_folder_(os::join(folder_, "etwlens-scratch")),  // it gets emptied, so no user must have one of that name
      traces_folder_(os::join(folder_, kTracesFolderName)),
      artifacts_(os::join(folder_, kArtifactsFolderName), catalog_) {
  os::remove(scratch_folder_);
  os::create_folder(scratch_folder_);
  os::create_folder(traces_folder_);
  if (symbols.cache_folder.empty()) symbols.cache_folder = os::join(folder_, "symbols");
  symbols_ = std::make_unique<SymbolLibrary>(std::move(symbols), &artifacts_);
  heaps_ = std::make_unique<HeapCatalog>(*this);
  recover_traces();
}

Store::~Store() = default;

void Store::recover_traces() {
  std::set<std::string> listed;
  for (const Catalog::TraceEntry& entry : catalog_.traces()) {
    listed.insert(entry.id);
    if (!is_trace_id(entry.id)) continue;
    if (!entry.deleted) {
      traces_.push_back(open_trace(entry));
    } else if (remove_trace_file(trace_path(entry.id))) {
      catalog_.forget_trace(entry.id);
    }
  }
  // Only finished files enter the folder, so one that the catalogue lacks is whole: a crash came just before it was
  // listed, or the catalogue was lost.
  for (const std::string& file : os::list_folder(traces_folder_)) {
    const std::string id = file.substr(0, file.find('.'));
    // These enter before their trace, and leave after it.
    for (const std::string& companion : companion_paths(trace_path(id))) {
      const bool is_this = is_trace_id(id) && os::join(traces_folder_, file) == companion;
      if (is_this && !os::exists(trace_path(id))) os::try_remove(companion);
    }
    if (!is_trace_id(id) || file != id + std::string(kTraceSuffix) || listed.contains(id)) continue;
    traces_.push_back(open_trace({id, id}));
    catalog_.add_trace({id, traces_.back()->name(), traces_.back()->is_by_hand()});
  }
}

TraceInfo Store::load_info(const std::string& id) const {
  const std::string path = trace_path(id);
  TraceInfo info = open_and_upgrade(path);
  info.id = id;
  info.bytes = trace_file_bytes(path);
  return info;
}

// A file that cannot be opened costs only its own trace.
std::shared_ptr<Trace> Store::open_trace(const Catalog::TraceEntry& entry) const {
  const std::string path = trace_path(entry.id);
  try {
    return std::make_shared<Trace>(path, load_info(entry.id));
  } catch (const Error& error) {
    return std::make_shared<Trace>(path, TraceInfo{.id = entry.id,
                                                   .name = entry.name,
                                                   .state = TraceState::kUnreadable,
                                                   .is_by_hand = entry.is_by_hand,
                                                   .bytes = trace_file_bytes(path),
                                                   .warnings = {error.detail(), error.remedy()}});
  }
}

std::string Store::trace_path(const std::string& id) const {
  return os::join(traces_folder_, id + std::string(kTraceSuffix));
}

std::vector<TraceInfo> Store::traces() const {
  const std::lock_guard lock(mutex_);
  std::vector<TraceInfo> infos;
  infos.reserve(traces_.size());
  for (const auto& trace : traces_) infos.push_back(trace->info());
  return infos;
}

TraceInfo Store::trace(const std::string& id_or_name) const {
  return find(id_or_name)->info();
}

std::shared_ptr<Trace> Store::find(const std::string& id_or_name) const {
  const std::lock_guard lock(mutex_);
  if (id_or_name == kLive) {
    const auto live = std::find_if(traces_.rbegin(), traces_.rend(), [](const auto& trace) {
      return trace->is_always_on() && trace->state() == TraceState::kRecording;
    });
    if (live != traces_.rend()) return *live;
    throw Error(ErrorCode::kNotFound, "The always-on session is not running, so there is no live trace.",
                "GET /api/v1/status says why. GET /api/v1/traces lists the stored traces.");
  }
  if (id_or_name == kLatest) {
    const auto latest = std::find_if(traces_.rbegin(), traces_.rend(), std::mem_fn(&Trace::is_by_hand));
    if (latest != traces_.rend()) return *latest;
    throw Error(ErrorCode::kNotFound, "No trace has been imported or started by hand yet.",
                "Import one with: etwlens import FILE");
  }
  std::vector<NamedItem> items;
  items.reserve(traces_.size());
  for (const auto& trace : traces_) items.push_back({trace->id(), trace->name()});
  return traces_[find_by_id_or_name(items, id_or_name, "trace")];
}

TraceReader Store::read(const std::string& id_or_name, Progress& progress) {
  const std::shared_ptr<Trace> trace = find(id_or_name);
  if (trace->state() == TraceState::kUnreadable) {
    // The cause may have passed, as a full disk does.
    const Trace::Visit visit(trace, progress);
    try {
      trace->publish(load_info(trace->id()));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kDiskFull) throw;
      throw Error(ErrorCode::kConflict, error.detail(), error.remedy());
    }
  }
  return {trace, progress, *symbols_, *heaps_,
          [&](sqlite::Database& file) { return indexes_.begin_read(file, trace->id(), artifacts_.manifests()); }};
}

void Store::wait_for_commit(const std::string& id_or_name, int64_t seen, std::chrono::milliseconds timeout) const {
  find(id_or_name)->wait_for_commit(seen, timeout);
}

std::vector<std::shared_ptr<Trace>> Store::traces_of_session(const std::string& session) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Trace>> found;
  for (const auto& trace : traces_) {
    if (trace->info().session == session) found.push_back(trace);
  }
  return found;
}

TraceInfo Store::add_trace(const TraceLabel& label, const RecordingInfo& recording,
                           const std::function<RecordingOutcome(TraceWriter&)>& fill) {
  check_trace_name(label.name);
  const std::string id = random_id(kTraceIdLetter);
  const std::string unfinished = os::join(scratch_folder_, id);
  try {
    {
      TraceWriter writer(unfinished, label, recording);
      writer.finish(fill(writer));
    }
    const auto companions = companion_paths(unfinished);
    for (size_t index = 0; index < companions.size(); ++index) {
      if (os::exists(companions[index])) os::rename_durably(companions[index], companion_paths(trace_path(id))[index]);
    }
    os::rename_durably(unfinished, trace_path(id));
    TraceInfo info = load_info(id);
    if (!label.session.empty()) info.state = TraceState::kRecording;
    const auto trace = std::make_shared<Trace>(trace_path(id), std::move(info));
    catalog_.add_trace({id, label.name, trace->is_by_hand()});
    const std::lock_guard lock(mutex_);
    return traces_.emplace_back(trace)->info();
  } catch (...) {
    remove_trace_file(unfinished);
    remove_trace_file(trace_path(id));
    throw;
  }
}

bool Store::rewrite_trace(const std::string& id_or_name, const RecordingInfo& recording,
                          const std::function<RecordingOutcome(TraceWriter&)>& fill,
                          std::chrono::milliseconds patience) {
  const std::shared_ptr<Trace> trace = find(id_or_name);
  const TraceInfo earlier = trace->info();
  const std::string unfinished = os::join(scratch_folder_, random_id(kTraceIdLetter));
  const auto replace = [&] {
    indexes_.forget(earlier.id);
    os::rename_durably(unfinished, trace->path());
    return load_info(earlier.id);
  };
  try {
    {
      const TraceLabel label{.name = earlier.name,
                             .kind = earlier.kind,
                             .made_up = earlier.made_up,
                             .is_by_hand = earlier.is_by_hand,
                             .revision = earlier.revision + 1,
                             .facts = earlier.facts};
      TraceWriter writer(unfinished, label, recording);
      writer.finish(fill(writer));
    }
    if (trace->replace_file(replace, patience)) return true;
  } catch (...) {
    remove_trace_file(unfinished);
    throw;
  }
  remove_trace_file(unfinished);
  return false;
}

void Store::delete_trace(const std::string& id_or_name, std::chrono::milliseconds patience) {
  const std::shared_ptr<Trace> trace = find(id_or_name);
  const std::string& id = trace->id();
  if (trace->state() == TraceState::kRecording) {
    throw Error(ErrorCode::kConflict, "The trace is still being recorded.",
                "Stop its session first, with DELETE /api/v1/sessions/" + trace->info().session + ".");
  }
  catalog_.mark_trace_deleted(id);
  {
    const std::lock_guard lock(mutex_);
    std::erase(traces_, trace);
  }
  if (trace->cancel_readers_and_remove(patience)) catalog_.forget_trace(id);
  indexes_.forget(id);
}

}  // namespace etwlens::storage
