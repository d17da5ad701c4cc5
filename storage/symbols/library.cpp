#include "storage/symbols/library.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/os/folder.h"
#include "storage/symbols/fetcher.h"
#include "storage/symbols/open_symbols.h"
#include "storage/symbols/untrusted_names.h"
#include "storage/trace/own_files.h"

namespace etwlens::storage {
namespace {

std::optional<FoundSymbolFile> find_upload(const ArtifactStore& uploads, const SymbolFile& file) {
  const std::optional<Artifact> upload =
      file.kind == SymbolFile::Kind::kPdb ? uploads.find_pdb(file.key) : uploads.find_image(file.name, file.key);
  if (!upload) return std::nullopt;
  return FoundSymbolFile{{file, SymbolFileStatus::State::kFound, "artifact " + upload->id}, uploads.path_of(*upload)};
}

void note_upload_of_another_build(const ArtifactStore& uploads, SymbolFileStatus& status) {
  for (const Artifact& upload : uploads.list()) {
    if (upload.key.empty() || !equals_ignoring_case(base_name(upload.name), status.file.name)) continue;
    status.state = SymbolFileStatus::State::kRefused;
    status.detail = fmt::format("The uploaded {} is of another build: its key is {}, not {}.", upload.name, upload.key,
                                status.file.key);
  }
}

// Gives words to the states that a search leaves without any.
void explain_status(SymbolFileStatus& status, const std::vector<SymbolPlace>& places) {
  using State = SymbolFileStatus::State;
  const std::string subject = fmt::format("{} with the key {}", status.file.name, status.file.key);
  if (status.state == State::kFetching || status.state == State::kNotFetched) {
    const bool has_begun = status.state == State::kFetching;
    status.detail = fmt::format("{} {}.", subject, has_begun ? "is being fetched" : "has not been fetched yet");
    status.remedy = fmt::format("{} POST /api/v1/traces/TRACE/symbols/fetch waits for it.",
                                has_begun ? "Ask again in a moment." : "It will be when an answer needs it.");
  }
  if (status.state == State::kMissing) status.detail = fmt::format("{} was not found.", subject);
  if (status.state == State::kFound || !status.remedy.empty()) return;
  status.remedy = "Add its folder or server with --symbol-path, or upload it with POST /api/v1/artifacts.";
  if (std::ranges::count(places, kMicrosoftSymbolServer, &SymbolPlace::location) == 0) {
    status.remedy += " For a file of Windows, add Microsoft's server with --microsoft-symbols.";
  }
}

}  // namespace

struct SymbolLibrary::Parts {
  explicit Parts(const SymbolSettings& settings)
      : search(settings), fetcher(search, settings.patience.value_or(std::chrono::milliseconds())) {}

  FoundSymbolFile find(const SymbolFile& file, const std::vector<std::string>& local_paths, Patience* patience,
                       const Progress& progress) {
    if (!is_plain_file_name(file.name) || !is_symbol_key(file.key)) {
      return {.status = {file, SymbolFileStatus::State::kRefused, "",
                         "The recorded name or key is not one that a file can have, so it was not sought.",
                         "Upload the file with POST /api/v1/artifacts."}};
    }
    FoundSymbolFile local = search.look(file, local_paths);
    if (local.status.state != SymbolFileStatus::State::kNotFetched) return local;
    if (patience != nullptr) return fetcher.fetch(file, *patience, progress);
    return fetcher.peek(file).value_or(std::move(local));
  }

  SymbolSearch search;
  SymbolFetcher fetcher;
  OpenSymbols opened;
};

SymbolLibrary::SymbolLibrary(SymbolSettings settings, const ArtifactStore* uploads)
    : settings_(std::move(settings)), uploads_(uploads), parts_(std::make_shared<Parts>(settings_)) {}

SymbolLibrary::SymbolLibrary(const SymbolLibrary& shared, std::string own_images)
    : settings_(shared.settings_),
      uploads_(shared.uploads_),
      parts_(shared.parts_),
      own_images_(std::move(own_images)) {}

SymbolLibrary::~SymbolLibrary() = default;

SymbolLibrary& SymbolLibrary::for_trace(const std::string& trace_path) {
  const std::string folder = own_images_folder(trace_path);
  if (!os::exists(folder)) return *this;
  const std::lock_guard lock(mutex_);
  std::unique_ptr<SymbolLibrary>& library = for_traces_[folder];
  if (!library) library.reset(new SymbolLibrary(*this, folder));  // NOLINT(*-make-unique): the constructor is private
  return *library;
}

const std::vector<SymbolPlace>& SymbolLibrary::places() const {
  return parts_->search.places();
}

FoundSymbolFile SymbolLibrary::find(const SymbolFile& file, const std::vector<std::string>& local_paths,
                                    Patience* patience, const Progress& progress) {
  if (!own_images_.empty() && file.kind == SymbolFile::Kind::kImage && is_symbol_key(file.key)) {
    std::string path = own_image_path(own_images_, file.name, file.key);
    if (os::exists(path)) return {{file, SymbolFileStatus::State::kFound, "the trace's bundle"}, std::move(path)};
  }
  if (uploads_ != nullptr) {
    if (std::optional<FoundSymbolFile> upload = find_upload(*uploads_, file)) return std::move(*upload);
  }
  FoundSymbolFile found = parts_->find(file, local_paths, patience, progress);
  if (found.status.state == SymbolFileStatus::State::kMissing && uploads_ != nullptr) {
    note_upload_of_another_build(*uploads_, found.status);
  }
  explain_status(found.status, places());
  return found;
}

std::shared_ptr<const symbols::ModuleSymbols> SymbolLibrary::open(const FoundSymbolFile& found) {
  return parts_->opened.open(found.status.file, found.path);
}

void SymbolLibrary::forget_failures() {
  parts_->fetcher.forget_failures();
}

}  // namespace etwlens::storage
