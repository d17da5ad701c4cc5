#include "decoder/symbols/demangle.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

#include "decoder/base/text.h"
#include "decoder/symbols/msvc_names.h"

namespace etwlens::symbols {
namespace {

constexpr size_t kMaxItaniumBytes = 512;
// Each reference to an earlier part can double the text, and the runtime's demangler has no limit of its own.
constexpr size_t kMaxItaniumReferences = 14;

// "S_", "S0_", "T_" and the like, and pack expansions. A part of an identifier that looks like one counts too.
size_t count_itanium_references(std::string_view name) {
  size_t count = 0;
  for (size_t index = 0; index + 1 < name.size(); ++index) {
    const std::string_view next = name.substr(index + 1, 3);
    const size_t end = next.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if ((name[index] == 'S' || name[index] == 'T') && end != std::string_view::npos && next[end] == '_') ++count;
    if (name[index] == 'D' && next[0] == 'p') ++count;
  }
  return count;
}

std::optional<std::string> itanium_signature([[maybe_unused]] const std::string& name) {
#if __has_include(<cxxabi.h>)
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  if (text) return text.get();
#endif
  return std::nullopt;
}

int bracket_step(char character) {
  if (character == '(' || character == '<' || character == '{') return 1;
  return character == ')' || character == '>' || character == '}' ? -1 : 0;
}

// "a::f(int) const [clone .cold]" gives "a::f".
std::string_view without_parameters(std::string_view signature) {
  const size_t close = signature.rfind(')');
  if (close == std::string_view::npos || signature.find("::", close) != std::string_view::npos) return signature;
  int depth = 0;
  for (size_t index = close; index > 0; --index) {
    depth += bracket_step(signature[index]);
    if (depth == 0) return signature[index] == '(' ? signature.substr(0, index) : signature;
  }
  return signature;
}

// Only a template's instance has one.
std::string_view without_return_type(std::string_view name) {
  if (!name.ends_with('>')) return name;
  size_t start = 0;
  int depth = 0;
  for (size_t index = 0; index < name.size(); ++index) {
    // An operator's brackets and spaces are its own.
    if (depth == 0 && name.substr(index).starts_with("operator")) break;
    if (depth == 0 && name[index] == ' ' && !name.substr(index).starts_with(" const::")) start = index + 1;
    depth += bracket_step(name[index]);
  }
  return depth == 0 ? name.substr(start) : name;
}

std::optional<std::string> itanium_name(std::string_view name) {
  if (name.size() > kMaxItaniumBytes || count_itanium_references(name) > kMaxItaniumReferences) return std::nullopt;
  const std::optional<std::string> signature = itanium_signature(std::string(name));
  if (!signature) return std::nullopt;
  const bool is_special = name.starts_with("_ZT") || name.starts_with("_ZG");  // "vtable for X" and the like
  return is_special ? *signature : std::string(without_return_type(without_parameters(*signature)));
}

// "_name@8" is __stdcall, "@name@8" __fastcall and "name@@8" __vectorcall.
std::optional<std::string_view> without_convention(std::string_view name) {
  const size_t at = name.find_last_not_of("0123456789");
  if (at == std::string_view::npos || at < 2 || at + 1 == name.size() || name[at] != '@') return std::nullopt;
  if (name.starts_with("__real@") || name.starts_with("__xmm@") || name.starts_with("__imp_")) return std::nullopt;
  if (name[at - 1] == '@') return name.substr(0, at - 1);
  if (name[0] == '_' || name[0] == '@') return name.substr(1, at - 1);
  return std::nullopt;
}

std::optional<std::string> source_name(std::string_view name) {
  if (name.starts_with('?')) return msvc_name(name);
  const std::optional<std::string_view> plain = without_convention(name);
  if (plain.value_or(name).starts_with("_Z")) return itanium_name(plain.value_or(name));
  return plain ? std::optional(std::string(*plain)) : std::nullopt;
}

}  // namespace

std::string demangle(std::string_view name) {
  const std::optional<std::string> source = source_name(name);
  return narrow_to_utf8(as_bytes(source ? std::string_view(*source) : name));
}

std::string demangle_x86_public(std::string_view name) {
  const bool is_cdecl = name.size() > 1 && name.starts_with('_') && name.find('@') == std::string_view::npos &&
                        !name.starts_with("__imp_");
  return demangle(is_cdecl ? name.substr(1) : name);
}

}  // namespace etwlens::symbols
