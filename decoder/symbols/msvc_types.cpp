#include <array>
#include <utility>

#include <fmt/core.h>

#include "decoder/symbols/msvc_parser.h"

namespace etwlens::symbols {
namespace {

constexpr size_t kEarlierTypes = 10;

constexpr std::array<std::pair<std::string_view, std::string_view>, 23> kBuiltInTypes = {{
    {"C", "signed char"},
    {"D", "char"},
    {"E", "unsigned char"},
    {"F", "short"},
    {"G", "unsigned short"},
    {"H", "int"},
    {"I", "unsigned int"},
    {"J", "long"},
    {"K", "unsigned long"},
    {"M", "float"},
    {"N", "double"},
    {"O", "long double"},
    {"X", "void"},
    {"_J", "__int64"},
    {"_K", "unsigned __int64"},
    {"_N", "bool"},
    {"_P", "auto"},
    {"_Q", "char8_t"},
    {"_S", "char16_t"},
    {"_T", "decltype(auto)"},
    {"_U", "char32_t"},
    {"_W", "wchar_t"},
    {"$$T", "std::nullptr_t"},
}};

constexpr std::array<std::string_view, 4> kQualifiers = {"", " const", " volatile", " const volatile"};

// Two letters each, from A.
constexpr std::array<std::string_view, 9> kConventions = {
    "__cdecl", "__pascal", "__thiscall", "__stdcall", "__fastcall", "", "__clrcall", "", "__vectorcall"};

void append_to_list(std::string& list, std::string_view item) {
  if (!list.empty() && !item.empty()) list += ',';
  list += item;
}

}  // namespace

std::string MsvcParser::template_arguments() {
  std::string list;
  while (!skip("@")) append_to_list(list, template_argument());
  return counted(fmt::format("<{}{}>", list, list.ends_with('>') ? " " : ""));
}

std::string MsvcParser::template_argument() {
  if (skip("$$V") || skip("$$$V") || skip("$$Z") || skip("$S")) return {};  // the bounds of a pack
  if (skip("$0")) return number();
  if (skip("$1")) return fmt::format("&{}", symbol());
  if (skip("$E")) return symbol();
  if (skip("$$Y")) return type_name();
  if (skip("$M")) {  // a value for an auto parameter
    type();
    if (skip("0")) return number();
    expect("1");
    return fmt::format("&{}", symbol());
  }
  return type().whole();
}

MsvcParser::TypeText MsvcParser::type() {
  const Nesting nesting(depth_);
  for (const auto& [code, text] : kBuiltInTypes) {
    if (skip(code)) return {std::string(text)};
  }
  if (skip("$$")) return extended_type();
  const char kind = next();
  if (kind >= 'P' && kind <= 'S') return pointer("*", kQualifiers[static_cast<size_t>(kind - 'P')]);
  if (kind >= 'T' && kind <= 'V') return {type_name()};
  if (kind == 'A') return pointer("&", "");
  if (kind == 'Y') return array();
  if (kind == '?') return {type_name()};  // such as "<auto>"
  if (kind != 'W') throw NotUnderstood();
  expect("4");
  return {fmt::format("enum {}", type_name())};
}

MsvcParser::TypeText MsvcParser::extended_type() {
  if (skip("Q")) return pointer("&&", "");
  if (skip("B")) return type();
  if (skip("A6")) {
    const Signature function = signature(false);
    return {fmt::format("{} {}", function.result, function.convention), function.parameters};
  }
  expect("C");
  const std::string_view own = qualifiers();
  TypeText qualified = type();
  qualified.left += own;
  return qualified;
}

MsvcParser::TypeText MsvcParser::pointer(std::string_view sign, std::string_view own_qualifiers) {
  if (const bool is_method = skip("8"); is_method || skip("6")) {
    const std::string owner = is_method ? fmt::format(" {}::", type_name()) : "";
    const Signature function = signature(is_method);
    return {counted(fmt::format("{} ({}{}{}{}", function.result, function.convention, owner, sign, own_qualifiers)),
            fmt::format("){}", function.parameters)};
  }
  const std::string_view target_qualifiers = qualifiers();
  const bool to_array = rest_.starts_with('Y');
  const TypeText target = type();
  // A pointer states its own qualifiers again.
  const std::string_view added = target.left.ends_with(target_qualifiers) ? "" : target_qualifiers;
  return {counted(fmt::format("{}{} {}{}{}", target.left, added, to_array ? "(" : "", sign, own_qualifiers)),
          fmt::format("{}{}", to_array ? ")" : "", target.right)};
}

MsvcParser::TypeText MsvcParser::array() {
  if (!next_is_digit()) throw NotUnderstood();
  std::string bounds;
  for (int rank = next() - '0' + 1; rank > 0; --rank) bounds += fmt::format("[{}]", number());
  const TypeText element = type();
  return {element.left, bounds + element.right};
}

std::string_view MsvcParser::qualifiers() {
  while (skip("E") || skip("I") || skip("F") || skip("G") || skip("H")) continue;  // __ptr64, __restrict and the like
  const char code = next();
  if (code < 'A' || code > 'D') throw NotUnderstood();
  return kQualifiers[static_cast<size_t>(code - 'A')];
}

MsvcParser::Signature MsvcParser::signature(bool has_this) {
  const std::string_view this_qualifiers = has_this ? qualifiers() : "";
  const auto convention = static_cast<size_t>(next() - 'A') / 2;
  if (convention >= kConventions.size() || kConventions[convention].empty()) throw NotUnderstood();
  Signature function{.convention = std::string(kConventions[convention])};
  if (!skip("@")) {  // constructors and destructors return nothing
    const std::string_view result_qualifiers = skip("?") ? qualifiers() : "";
    function.result = type().whole().append(result_qualifiers);
  }
  function.parameters = counted(fmt::format("({}){}", parameters(), this_qualifiers));
  if (skip("_E")) {
    function.parameters += " noexcept";
  } else {
    expect("Z");
  }
  return function;
}

std::string MsvcParser::parameters() {
  if (skip("X")) return "void";
  std::string list;
  while (!skip("@")) {
    if (skip("Z")) {
      append_to_list(list, "...");
      break;
    }
    if (next_is_digit()) {
      const auto index = static_cast<size_t>(next() - '0');
      if (index >= earlier_.types.size()) throw NotUnderstood();
      append_to_list(list, counted(earlier_.types[index]));
      continue;
    }
    const size_t before = rest_.size();
    const std::string parameter = type().whole();
    if (before - rest_.size() > 1 && earlier_.types.size() < kEarlierTypes) earlier_.types.push_back(parameter);
    append_to_list(list, parameter);
  }
  return list;
}

}  // namespace etwlens::symbols
