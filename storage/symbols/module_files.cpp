#include "storage/symbols/module_files.h"

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/pe/image_stamp.h"
#include "decoder/pe/pe_file.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/os/drives.h"
#include "storage/os/process.h"
#include "storage/symbols/untrusted_names.h"

namespace etwlens::storage {
namespace {

constexpr std::string_view kMergeRemedy =
    "On the machine that recorded it, run `wpr -merge FILE.etl MERGED.etl`, and import the merged file.";

FoundSymbolFile without_key(SymbolFile::Kind kind, const std::string& name, std::string detail, std::string remedy) {
  return {.status = {{kind, name}, SymbolFileStatus::State::kNoKey, "", std::move(detail), std::move(remedy)}};
}

void note_damage(FoundSymbolFile& found, const Error& error) {
  SymbolFileStatus& status = found.status;
  status = {status.file, SymbolFileStatus::State::kRefused, "",
            fmt::format("{} was refused. {}", status.source, error.detail()), error.remedy()};
}

std::optional<pe::ImageStamp::Pdb> pdb_named_by(FoundSymbolFile& image) {
  if (!image.is_found()) return std::nullopt;
  try {
    return pe::read_image_stamp(os::InputFile(image.path)).value_or(pe::ImageStamp()).pdb;
  } catch (const Error& error) {
    note_damage(image, error);
    return std::nullopt;
  }
}

}  // namespace

FoundSymbolFile ModuleFiles::image() const {
  if (module_.key.empty()) {
    return without_key(SymbolFile::Kind::kImage, module_.name,
                       fmt::format("The trace does not say which build of {} ran. An .etl file lacks the keys of its "
                                   "images until it is merged.",
                                   module_.name),
                       std::string(kMergeRemedy));
  }
  return library_.find({SymbolFile::Kind::kImage, module_.name, module_.key}, local_paths({module_.path}), patience_,
                       progress_);
}

FoundSymbolFile ModuleFiles::pdb() const {
  constexpr SymbolFile::Kind kPdb = SymbolFile::Kind::kPdb;
  if (!module_.pdb_key.empty()) {
    FoundSymbolFile at_hand;
    if (library_.settings().uses_local_images) at_hand = ModuleFiles(library_, module_, nullptr, progress_).image();
    return find_pdb({kPdb, std::string(base_name(module_.pdb)), module_.pdb_key},
                    pdb_named_by(at_hand).value_or(pe::ImageStamp::Pdb()).path);
  }
  FoundSymbolFile found = image();
  if (module_.key.empty()) return without_key(kPdb, "", found.status.detail, found.status.remedy);
  if (const std::optional<pe::ImageStamp::Pdb> named = pdb_named_by(found)) {
    return find_pdb({kPdb, std::string(base_name(named->path)), pe::pdb_key(named->guid, named->age)}, named->path);
  }
  if (found.is_found()) {
    return without_key(kPdb, "", fmt::format("{} was linked without a PDB.", module_.name), "Link it with /DEBUG.");
  }
  return without_key(
      kPdb, "",
      fmt::format("The trace does not name the PDB of {}, so its image must. {}", module_.name, found.status.detail),
      found.status.remedy);
}

std::shared_ptr<const symbols::ModuleSymbols> ModuleFiles::open(FoundSymbolFile& found) const {
  try {
    return found.is_found() ? library_.open(found) : nullptr;
  } catch (const Error& error) {
    note_damage(found, error);
    return nullptr;
  }
}

std::shared_ptr<const ByteBuffer> ModuleFiles::read_image(FoundSymbolFile& found) {
  if (!found.is_found()) return nullptr;
  try {
    auto bytes = std::make_shared<const ByteBuffer>(os::read_file(found.path, kMaxArtifactBytes));
    check_build(MemorySource(*bytes), found.status.file);
    pe::PeFile(*bytes).identity();  // refuses one that is cut short
    return bytes;
  } catch (const Error& error) {
    note_damage(found, error);
    return nullptr;
  }
}

// On a developer's machine the PDB still lies where the linker wrote it.
FoundSymbolFile ModuleFiles::find_pdb(const SymbolFile& file, const std::string& built_at) const {
  const std::string beside = module_.path.substr(0, module_.path.size() - base_name(module_.path).size()) + file.name;
  return library_.find(file, local_paths({beside, built_at}), patience_, progress_);
}

std::vector<std::string> ModuleFiles::local_paths(std::initializer_list<std::string> recorded) const {
  std::vector<std::string> paths;
  if (!library_.settings().uses_local_images) return paths;
  const std::string system_root = os::environment("SystemRoot").value_or("");
  for (const std::string& each : recorded) {
    std::optional<std::string> path = drive_path_of(each, system_root);
    if (path && !os::is_network_path(*path)) paths.push_back(std::move(*path));
  }
  return paths;
}

}  // namespace etwlens::storage
