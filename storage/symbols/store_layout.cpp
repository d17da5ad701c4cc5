#include "storage/symbols/store_layout.h"

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/drives.h"
#include "storage/os/file_facts.h"
#include "storage/os/folder.h"

namespace etwlens::storage {
namespace {

constexpr std::chrono::seconds kListingLifetime(2);

bool continues_character(char byte) {
  return (static_cast<uint8_t>(byte) & 0xC0) == 0x80;
}

// The name's first two letters in a store of two tiers, else nothing.
std::string first_tier(const std::string& store, const std::string& name) {
  if (name.starts_with('.') || !os::exists(os::join(store, "index2.txt"))) return "";
  size_t end = 0;
  for (int letters = 0; letters < 2 && end < name.size(); ++letters) {
    ++end;
    while (end < name.size() && continues_character(name[end])) ++end;
  }
  return name.substr(0, end);
}

}  // namespace

std::string compressed_name(std::string name) {
  while (name.size() > 1 && continues_character(name.back())) name.pop_back();
  name.back() = '_';
  return name;
}

std::string path_in_store(const std::string& store, const SymbolFile& file) {
  const std::string tier = os::join(store, first_tier(store, file.name));
  return os::join(os::join(os::join(tier, file.name), file.key), file.name);
}

std::optional<std::string> CaselessFinder::find(std::string folder, std::initializer_list<std::string_view> steps) {
  for (const std::string_view step : steps) {
    if (step.empty()) continue;
    std::string next = os::join(folder, step);
    if (!os::exists(next)) {
      const std::optional<std::string> spelling = os::has_windows_paths() ? std::nullopt : spelling_in(folder, step);
      if (!spelling) return std::nullopt;
      next = os::join(folder, *spelling);
    }
    folder = std::move(next);
  }
  return folder;
}

std::optional<std::string> CaselessFinder::find_key_folder(const std::string& store, const SymbolFile& file) {
  return find(store, {first_tier(store, file.name), file.name, file.key});
}

std::optional<std::string> CaselessFinder::spelling_in(const std::string& folder, std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (Clock::now() - listed_at_ > kListingLifetime) {
    listings_.clear();
    listed_at_ = Clock::now();
  }
  const auto [listing, is_new] = listings_.try_emplace(folder);
  if (is_new && os::is_folder(folder)) {
    for (const std::string& each : os::list_folder(folder)) listing->second.emplace(to_lower_ascii(each), each);
  }
  const auto found = listing->second.find(to_lower_ascii(name));
  return found != listing->second.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace etwlens::storage
