#include "storage/symbols/open_symbols.h"

#include <algorithm>

#include "decoder/pe/pe_file.h"
#include "decoder/symbols/module_symbols.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/symbols/keeper.h"

namespace etwlens::storage {
namespace {

symbols::ModuleSymbols read_names(const SymbolFile& file, const std::shared_ptr<const os::InputFile>& content) {
  check_build(*content, file);
  if (file.kind == SymbolFile::Kind::kPdb) return {content, nullptr};
  const ByteBuffer bytes = os::read_file(content->path(), kMaxArtifactBytes);
  const pe::PeFile image(bytes);
  return {nullptr, &image};
}

}  // namespace

std::shared_ptr<const symbols::ModuleSymbols> OpenSymbols::open(const SymbolFile& file, const std::string& path) {
  if (auto known = reuse(path, file.key)) return known;
  const auto content = std::make_shared<const os::InputFile>(path);
  auto names = std::make_shared<const symbols::ModuleSymbols>(read_names(file, content));
  const std::lock_guard lock(mutex_);
  entries_.push_front({path, file.key, names});
  drop_surplus();
  return names;
}

std::shared_ptr<const symbols::ModuleSymbols> OpenSymbols::reuse(const std::string& path, const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.key == key && entry.path == path; });
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  drop_surplus();
  return entries_.front().names;
}

void OpenSymbols::drop_surplus() {
  uint64_t total = 0;
  for (const Entry& entry : entries_) total += entry.names->memory_bytes();
  while (entries_.size() > 1 && (entries_.size() > kMaxOpenSymbolFiles || total > max_bytes_)) {
    total -= std::min<uint64_t>(total, entries_.back().names->memory_bytes());
    entries_.pop_back();
  }
}

}  // namespace etwlens::storage
