#include "service/capture/heap/journal.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/json.h"
#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::capture {
namespace {

using api::HeapTrackingKind;
using api::Json;

constexpr int kVersion = 1;
constexpr uint64_t kMaxFileBytes = 1 << 20;

std::string path_in(const std::string& data_folder) {
  return os::join(data_folder, "heap-journal.json");
}

Error damaged(const std::string& path) {
  return {ErrorCode::kConflict, fmt::format("The journal of heap tracking, {}, is damaged.", path),
          "Under the registry key Image File Execution Options, clear FrontEndHeapDebugOptions and TracingFlags for "
          "the programs that it names. Then delete it."};
}

HeapJournal from_json(const Json& file) {
  HeapJournal journal;
  for (const Json& entry : file.at("images")) {
    journal.images.push_back(
        {.image = checked_image_name(entry.at("image").get<std::string>()),
         .kind = entry.at("events").get<bool>() ? HeapTrackingKind::kEvents : HeapTrackingKind::kSnapshots,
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
  const std::string path = path_in(data_folder);
  if (!os::exists(path)) return {};
  const std::string text = decode_text_file(os::read_file(path, kMaxFileBytes));
  try {
    const Json file = Json::parse(text);
    if (file.at("version").get<int>() <= kVersion) return from_json(file);
  } catch (const std::exception&) {
    throw damaged(path);
  }
  throw Error(ErrorCode::kConflict, fmt::format("The journal of heap tracking, {}, is from a newer etwlens.", path),
              "Turn heap tracking off with that version, or go on using it.");
}

void write_heap_journal(const std::string& data_folder, const HeapJournal& journal) {
  const std::string path = path_in(data_folder);
  // Removing needs no room on the disk.
  if (journal.images.empty() && journal.processes.empty()) {
    os::remove(path);
    return;
  }
  Json file = {{"version", kVersion}, {"images", Json::array()}, {"processes", Json::array()}};
  for (const ImageChange& change : journal.images) {
    file["images"].push_back({{"image", change.image},
                              {"events", change.kind == HeapTrackingKind::kEvents},
                              {"persist", change.persist},
                              {"had_key", change.had_key},
                              {"had_value", change.had_value}});
  }
  for (const Target& target : journal.processes) {
    file["processes"].push_back({{"pid", target.pid}, {"created", target.created.ticks}, {"name", target.name}});
  }
  os::write_file_atomically(path, as_bytes(file.dump(2)));
}

}  // namespace etwlens::capture
