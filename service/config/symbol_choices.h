#pragma once

#include <optional>
#include <string>

#include "storage/symbols/settings.h"

namespace etwlens::config {

// What a configuration or a command line says about symbols.
struct SymbolChoices {
  // These, with all that `stronger` sets in their place.
  SymbolChoices overridden_by(const SymbolChoices& stronger) const;
  // With Microsoft's server last, if it is chosen.
  std::string whole_path() const;

  std::optional<std::string> path;
  bool microsoft = false;
  std::optional<std::string> proxy;
  std::optional<uint64_t> max_cache_bytes;

  friend bool operator==(const SymbolChoices&, const SymbolChoices&) = default;
};

// Adds the folders in _NT_ALT_SYMBOL_PATH and _NT_SYMBOL_PATH. Their servers and shares were chosen for debuggers, and
// are no consent to our using the network. Throws kInvalidArgument for a faulty path or proxy.
storage::SymbolSettings to_symbol_settings(const SymbolChoices& choices);

}  // namespace etwlens::config
