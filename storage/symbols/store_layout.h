#pragma once

#include <chrono>
#include <initializer_list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "storage/symbols/symbol_file.h"

namespace etwlens::storage {

// "tcpip.pd_" for "tcpip.pdb".
std::string compressed_name(std::string name);
// Where a file belongs in a store: NAME/KEY/NAME, below one more folder if the store has two tiers.
std::string path_in_store(const std::string& store, const SymbolFile& file);

// Finds files as Windows does, whatever the case of their names. Any thread may call.
class CaselessFinder {
 public:
  // The file or folder that `steps` lead to from `folder`.
  std::optional<std::string> find(std::string folder, std::initializer_list<std::string_view> steps);
  // The folder NAME/KEY of a store.
  std::optional<std::string> find_key_folder(const std::string& store, const SymbolFile& file);

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<std::string> spelling_in(const std::string& folder, std::string_view name);

  // A trace has hundreds of modules and a store thousands of names, so listings are kept for a moment.
  std::mutex mutex_;
  Clock::time_point listed_at_;
  std::map<std::string, std::map<std::string, std::string>> listings_;  // by folder, then by name in lower case
};

}  // namespace etwlens::storage
