#include "service/config/symbol_choices.h"

#include <fmt/core.h>

#include "api/http/symbol_downloader.h"
#include "storage/os/drives.h"
#include "storage/os/process.h"
#include "storage/symbols/symbol_path.h"

namespace etwlens::config {

SymbolChoices SymbolChoices::overridden_by(const SymbolChoices& stronger) const {
  return {.path = stronger.path ? stronger.path : path,
          .microsoft = microsoft || stronger.microsoft,
          .proxy = stronger.proxy ? stronger.proxy : proxy,
          .max_cache_bytes = stronger.max_cache_bytes ? stronger.max_cache_bytes : max_cache_bytes};
}

std::string SymbolChoices::whole_path() const {
  std::string whole = storage::absolute_symbol_path(path.value_or(""));
  if (!microsoft || whole.find(storage::kMicrosoftSymbolServer) != std::string::npos) return whole;
  return fmt::format("{}{}srv*{}", whole, whole.empty() ? "" : ";", storage::kMicrosoftSymbolServer);
}

storage::SymbolSettings to_symbol_settings(const SymbolChoices& choices) {
  return {.path = choices.whole_path(),
          .offline_path = fmt::format("{};{}", os::environment("_NT_ALT_SYMBOL_PATH").value_or(""),
                                      os::environment("_NT_SYMBOL_PATH").value_or("")),
          .max_cache_bytes = choices.max_cache_bytes.value_or(storage::kDefaultSymbolCacheBytes),
          .downloader = http::make_symbol_downloader(choices.proxy.value_or("")),
          .uses_local_images = os::has_windows_paths()};
}

}  // namespace etwlens::config
