#include "service/capture/heap/journal.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace etwlens::capture {
namespace {

using api::HeapTrackingKind;
using api::Json;

// In the order of HeapTrackingKind.
constexpr std::array<std::string_view, 2> kJournalKinds = {"snapshots", "events"};

Error damaged(const std::string& path) {
  return {ErrorCode::kConflict, fmt::format("The journal of heap tracking, {}, is damaged.", path),
          "Under the registry key Image File Execution Options, clear FrontEndHeapDebugOptions and TracingFlags for "
          "the programs that it names. Then delete it."};
}

HeapTrackingKind kind_named(const std::string& name) {
  const auto index = static_cast<size_t>(std::ranges::find(kJournalKinds, name) - kJournalKinds.begin());
  if (index == kJournalKinds.size()) throw std::invalid_argument(name);
  return static_cast<HeapTrackingKind>(index);
}

HeapJournal from_json(const Json& file) {
  HeapJournal journal;
  for (const Json& entry : file.at("images")) {
    journal.images.push_back({.image = checked_image_name(entry.at("image").get<std::string>()),
                              .kind = kind_named(entry.at("kind").get<std::string>()),
                              .persist = entry.at("persist").get<bool>(),
                              .had_key = entry.at("had_key").get<bool>(),
                              .had_value = entry.at("had_value").get<bool>()});
  }
  for (const Json& entry : file.at("processes")) {
    journal.processes.push_back({.pid = entry.at("pid").get<uint32_t>(),
                                 .created = {entry.at("created").get<int64_t>()},
                                 .name = entry.at("name").get<std::string>()});
  }
  return journal;
}

}  // namespace

HeapJournal read_heap_journal(const std::string& data_folder) {
  const StateFile stored(data_folder, kHeapJournalFormat);
  HeapJournal journal;
  try {
    stored.read([&journal](const Json& content) { journal = from_json(content); });
  } catch (const Error& error) {
    throw error.code() == ErrorCode::kUnreadable ? damaged(stored.path()) : error;
  }
  return journal;
}

void write_heap_journal(const std::string& data_folder, const HeapJournal& journal) {
  const StateFile stored(data_folder, kHeapJournalFormat);
  if (journal.images.empty() && journal.processes.empty()) {
    stored.remove();
    return;
  }
  Json file = {{"images", Json::array()}, {"processes", Json::array()}};
  for (const ImageChange& change : journal.images) {
    file["images"].push_back({{"image", change.image},
                              {"kind", kJournalKinds.at(static_cast<size_t>(change.kind))},
                              {"persist", change.persist},
                              {"had_key", change.had_key},
                              {"had_value", change.had_value}});
  }
  for (const Target& target : journal.processes) {
    file["processes"].push_back({{"pid", target.pid}, {"created", target.created.ticks}, {"name", target.name}});
  }
  stored.write(file);
}

}  // namespace etwlens::capture
