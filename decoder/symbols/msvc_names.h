#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace etwlens::symbols {

// The qualified name within one that Visual C++ mangled, spelled as its PDBs spell the names of procedures.
// Nothing if a part of it is not understood.
std::optional<std::string> msvc_name(std::string_view mangled);

}  // namespace etwlens::symbols
