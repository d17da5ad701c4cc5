#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace etwlens::storage {

class Downloader;

constexpr uint64_t kDefaultSymbolCacheBytes = uint64_t{10} << 30;

// Where images and PDBs are sought, apart from uploads. The default is nowhere.
struct SymbolSettings {
  std::string path;          // in the syntax of _NT_SYMBOL_PATH
  std::string offline_path;  // likewise, but only its folders on this machine count
  std::string cache_folder;  // for what is downloaded or expanded; a Store has a default
  uint64_t max_cache_bytes = kDefaultSymbolCacheBytes;
  std::shared_ptr<Downloader> downloader;  // without one, servers are left out
  bool uses_local_images = false;          // whether the path in a trace may be tried on this machine
  // How long one answer waits for downloads in all. Without a value, until they end.
  std::optional<std::chrono::milliseconds> patience = std::chrono::seconds(2);
  std::chrono::milliseconds first_retry_delay = std::chrono::milliseconds(500);  // it doubles
};

}  // namespace etwlens::storage
