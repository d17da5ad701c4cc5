#include "service/cli/symbol_options.h"

#include "storage/os/folder.h"

namespace etwlens::cli {

std::vector<Option> with_symbol_options(std::vector<Option> options) {
  options.push_back({"--symbol-path", "PATH", "Folders, symbol stores and servers, as in _NT_SYMBOL_PATH"});
  return options;
}

storage::SymbolSettings symbol_settings(const Values& values, const std::vector<std::string>& images) {
  storage::SymbolSettings settings{.patience = std::nullopt};
  for (const std::string& image : images) settings.path += os::parent_folder(image) + ';';
  settings.path += values.find("--symbol-path").value_or("");
  return settings;
}

}  // namespace etwlens::cli
