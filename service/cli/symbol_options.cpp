#include "service/cli/symbol_options.h"

#include "storage/os/drives.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

// The user's own, since the service's data folder is closed to most.
std::string users_symbol_cache() {
  std::optional<std::string> caches = os::environment(os::has_windows_paths() ? "LOCALAPPDATA" : "XDG_CACHE_HOME");
  if (const auto home = os::environment("HOME"); home && !caches) caches = os::join(*home, ".cache");
  return os::join(caches ? os::join(*caches, "etwlens") : os::default_data_folder(), "symbols");
}

}  // namespace

std::vector<Option> with_symbol_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--symbol-path", "PATH", "Folders, symbol stores and servers, as in _NT_SYMBOL_PATH", Option::Arity::kMany},
       {"--microsoft-symbols", "", "Download Windows' images and PDBs from Microsoft", Option::Arity::kFlag},
       {"--symbol-proxy", "URL", "The proxy for symbol servers (default: the system's)"}});
  return options;
}

config::SymbolChoices given_symbol_choices(const Values& values) {
  config::SymbolChoices choices{.microsoft = values.has("--microsoft-symbols"), .proxy = values.find("--symbol-proxy")};
  for (const std::string& part : values.all("--symbol-path")) {
    choices.path = choices.path ? *choices.path + ';' + part : part;
  }
  return choices;
}

storage::SymbolSettings symbol_settings(const Values& values, const std::vector<std::string>& images) {
  storage::SymbolSettings settings = config::to_symbol_settings(given_symbol_choices(values));
  std::string folders;
  for (const std::string& image : images) folders += os::parent_folder(image) + ';';
  settings.path.insert(0, folders);
  settings.cache_folder = users_symbol_cache();
  settings.patience.reset();
  return settings;
}

}  // namespace etwlens::cli
