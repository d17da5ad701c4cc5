#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace etwlens::storage {

constexpr std::string_view kMicrosoftSymbolServer = "https://msdl.microsoft.com/download/symbols";
constexpr size_t kMaxSymbolPlaces = 256;

// One stop on a symbol path.
struct SymbolPlace {
  enum class Kind : uint8_t {
    kFolder,  // files by name alone, or else as in a store
    kStore,   // NAME/KEY/NAME
    kServer,
  };

  Kind kind = Kind::kFolder;
  std::string location;     // an absolute path, or a URL without a closing slash
  std::string keeps_in;     // the store for what is downloaded or expanded from here; empty for our own cache
  bool is_offline = false;  // its pointers to other machines are not followed

  friend bool operator==(const SymbolPlace&, const SymbolPlace&) = default;
};

// The syntax is that of _NT_SYMBOL_PATH. Throws kInvalidArgument, and names the faulty element.
std::vector<SymbolPlace> parse_symbol_path(std::string_view path);
// Only its places on this machine, to be read and not written. Faulty elements are passed over.
std::vector<SymbolPlace> parse_offline_symbol_path(std::string_view path);
// A path that means the same from any working folder.
std::string absolute_symbol_path(std::string_view path);

}  // namespace etwlens::storage
