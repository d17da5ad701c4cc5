#include "decoder/symbols/msvc_names.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "decoder/symbols/msvc_parser.h"

namespace etwlens::symbols {
namespace {

constexpr int kMaxMangledNesting = 96;
// Over all the parts of one name, since a digit can stand for a long text.
constexpr size_t kMaxDemangledBytes = 1 << 20;
constexpr size_t kEarlierNames = 10;

// By the character after "?": 0 to 9, then A to Z. An empty one is not an operator.
constexpr std::array<std::string_view, 36> kOperators = {
    "",  "",    " new", " delete", "=", ">>", "<<", "!",  "==", "!=", "[]", "",  "->", "*",  "++", "--", "-",  "+",
    "&", "->*", "/",    "%",       "<", "<=", ">",  ">=", ",",  "()", "~",  "^", "|",  "&&", "||", "*=", "+=", "-="};

// By the characters after "?_".
constexpr std::array<std::pair<std::string_view, std::string_view>, 28> kSpecialNames = {{
    {"0", "operator/="},
    {"1", "operator%="},
    {"2", "operator>>="},
    {"3", "operator<<="},
    {"4", "operator&="},
    {"5", "operator|="},
    {"6", "operator^="},
    {"7", "`vftable'"},
    {"8", "`vbtable'"},
    {"D", "`vbase destructor'"},
    {"E", "`vector deleting destructor'"},
    {"F", "`default constructor closure'"},
    {"G", "`scalar deleting destructor'"},
    {"H", "`vector constructor iterator'"},
    {"I", "`vector destructor iterator'"},
    {"J", "`vector vbase constructor iterator'"},
    {"L", "`eh vector constructor iterator'"},
    {"M", "`eh vector destructor iterator'"},
    {"N", "`eh vector vbase constructor iterator'"},
    {"O", "`copy constructor closure'"},
    {"U", "operator new[]"},
    {"V", "operator delete[]"},
    {"X", "`placement delete closure'"},
    {"Y", "`placement delete[] closure'"},
    {"_C", "`eh vector copy constructor iterator'"},
    {"_G", "`vector copy constructor iterator'"},
    {"_L", "operator co_await"},
    {"_M", "operator<=>"},
}};

// The scopes are innermost first.
std::string qualified_name(const std::vector<std::string>& scopes, std::string_view name) {
  std::string text;
  for (size_t index = scopes.size(); index-- > 0;) text.append(scopes[index]).append("::");
  return text.append(name);
}

}  // namespace

MsvcParser::Nesting::Nesting(int& depth) : depth_(depth) {
  if (depth_ >= kMaxMangledNesting) throw NotUnderstood();
  ++depth_;
}

char MsvcParser::next() {
  if (rest_.empty()) throw NotUnderstood();
  const char first = rest_[0];
  rest_.remove_prefix(1);
  return first;
}

bool MsvcParser::skip(std::string_view expected) {
  if (!rest_.starts_with(expected)) return false;
  rest_.remove_prefix(expected.size());
  return true;
}

void MsvcParser::expect(std::string_view expected) {
  if (!skip(expected)) throw NotUnderstood();
}

// A digit stands for 1 to 10. Any other number is in hex, with the letters A to P, up to an "@".
std::string MsvcParser::number() {
  const std::string_view sign = skip("?") ? "-" : "";
  if (next_is_digit()) return fmt::format("{}{}", sign, next() - '0' + 1);
  uint64_t value = 0;
  for (char digit = next(); digit != '@'; digit = next()) {
    if (digit < 'A' || digit > 'P' || value >> 60 != 0) throw NotUnderstood();
    value = value << 4 | static_cast<uint64_t>(digit - 'A');
  }
  return fmt::format("{}{}", sign, value);
}

std::string MsvcParser::counted(std::string text) {
  text_bytes_ += text.size();
  if (text_bytes_ > kMaxDemangledBytes) throw NotUnderstood();
  return text;
}

std::string MsvcParser::symbol() {
  const Nesting nesting(depth_);
  expect("?");
  if (skip("?__E")) return initializer("dynamic initializer");
  if (skip("?__F")) return initializer("dynamic atexit destructor");
  OwnName name = own_name();
  const std::vector<std::string> outer = scopes();
  if (name.kind == OwnName::Kind::kConstructor || name.kind == OwnName::Kind::kDestructor) {
    if (outer.empty()) throw NotUnderstood();
    name.text += outer.front();
  }
  const std::string thunk = encoding(name);
  return counted(qualified_name(outer, name.text + name.arguments + thunk));
}

std::string MsvcParser::initializer(std::string_view purpose) {
  OwnName variable;
  std::vector<std::string> outer;
  if (rest_.starts_with('?') && !rest_.starts_with("?$")) {  // a static member, as a whole symbol
    variable.text = symbol();
    expect("@@");
  } else {
    variable = own_name();
    outer = scopes();
  }
  encoding(variable);
  return qualified_name(outer, fmt::format("`{} for '{}{}''", purpose, variable.text, variable.arguments));
}

MsvcParser::OwnName MsvcParser::own_name() {
  if (skip("?$")) return template_name();
  if (skip("?")) return operator_name();
  return {.text = identifier()};
}

MsvcParser::OwnName MsvcParser::operator_name() {
  if (skip("0")) return {OwnName::Kind::kConstructor};
  if (skip("1")) return {OwnName::Kind::kDestructor, "~"};
  if (skip("B")) return {OwnName::Kind::kConversion, "operator"};
  if (skip("_")) {
    for (const auto& [code, text] : kSpecialNames) {
      if (skip(code)) return {.text = std::string(text)};
    }
    throw NotUnderstood();
  }
  const size_t index = std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ").find(next());
  if (index == std::string_view::npos) throw NotUnderstood();
  return {.text = fmt::format("operator{}", kOperators[index])};
}

MsvcParser::OwnName MsvcParser::template_name() {
  const Nesting nesting(depth_);
  Earlier outer = std::exchange(earlier_, {});
  OwnName name = skip("?") ? operator_name() : OwnName{.text = identifier()};
  name.arguments = template_arguments();
  earlier_ = std::move(outer);
  return name;
}

std::string MsvcParser::identifier() {
  if (next_is_digit()) {
    const auto index = static_cast<size_t>(next() - '0');
    if (index >= earlier_.names.size()) throw NotUnderstood();
    return counted(earlier_.names[index]);
  }
  const size_t end = rest_.find('@');
  if (end == 0 || end == std::string_view::npos || rest_[0] == '?') throw NotUnderstood();
  std::string name(rest_.substr(0, end));
  rest_.remove_prefix(end + 1);
  remember(name, name);
  return name;
}

void MsvcParser::remember(std::string_view key, const std::string& name) {
  if (earlier_.names.size() == kEarlierNames || std::ranges::count(earlier_.name_keys, key) != 0) return;
  earlier_.name_keys.emplace_back(key);
  earlier_.names.push_back(name);
}

std::string MsvcParser::scope() {
  const std::string_view start = rest_;
  const auto remembered = [&](std::string name) {
    remember(start.substr(0, start.size() - rest_.size()), name);
    return counted(std::move(name));
  };
  if (skip("?$")) {
    const OwnName name = template_name();
    if (name.kind != OwnName::Kind::kPlain) throw NotUnderstood();
    return remembered(name.text + name.arguments);
  }
  if (skip("?A0x") || rest_.starts_with("?A@")) {
    while (next() != '@') continue;
    return remembered("`anonymous namespace'");
  }
  if (!skip("?")) return identifier();
  const std::string block = number();
  expect("?");
  return counted(fmt::format("`{}'::`{}'", symbol(), block));
}

std::vector<std::string> MsvcParser::scopes() {
  std::vector<std::string> outer;
  while (!skip("@")) outer.push_back(scope());
  return outer;
}

std::string MsvcParser::type_name() {
  const std::string name = scope();
  return counted(qualified_name(scopes(), name));
}

// What follows the name says whether it is a variable or a function, and of what type. Gives a thunk's suffix.
std::string MsvcParser::encoding(OwnName& name) {
  skip("$$J0");  // extern "C"
  const char kind = next();
  if (kind >= '0' && kind <= '4') {
    type();
    qualifiers();
    return {};
  }
  if (kind == '6' || kind == '7') {  // a table of virtuals
    qualifiers();
    std::string bases;
    while (!skip("@")) bases += fmt::format("{{for `{}'}}", type_name());
    return bases;
  }
  if (kind == '9') return {};  // a C function, whose type is left out

  std::string thunk;
  bool has_this = true;
  if (kind == '$' && next_is_digit()) {
    next();  // its access
    const std::string displacement = number();
    thunk = fmt::format("`vtordisp{{{},{}}}'", displacement, number());
  } else if (kind >= 'A' && kind <= 'Z') {
    // Each level of access has two letters each for plain, static, virtual and thunk. Y and Z are free functions.
    const int role = (kind - 'A') % 8 / 2;
    has_this = kind < 'Y' && role != 1;
    if (role == 3) thunk = fmt::format("`adjustor{{{}}}'", number());
  } else {
    throw NotUnderstood();
  }
  const Signature function = signature(has_this);
  if (name.kind == OwnName::Kind::kConversion) name.arguments += fmt::format(" {}", function.result);
  return thunk;
}

std::optional<std::string> msvc_name(std::string_view mangled) {
  if (mangled.starts_with("??_C@")) return "`string'";
  try {
    MsvcParser parser(mangled);
    std::string name = parser.symbol();
    return parser.at_end() ? std::optional(std::move(name)) : std::nullopt;
  } catch (const MsvcParser::NotUnderstood&) {
    return std::nullopt;
  }
}

}  // namespace etwlens::symbols
