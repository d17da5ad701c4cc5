#pragma once

#include <string>
#include <string_view>

namespace etwlens::symbols {

// A linker's name as the source has it, without parameters or return type: "?what@exception@std@@UEBAPEBDXZ" gives
// "std::exception::what". It knows Visual C++, the Itanium ABI of MinGW, and x86's "_name@8". Any other name, and one
// that is not wholly understood, comes back as it is. The result is valid UTF-8.
std::string demangle(std::string_view name);

// The same for a public symbol of 32-bit x86, where even a plain C name gains an underscore.
std::string demangle_x86_public(std::string_view name);

}  // namespace etwlens::symbols
