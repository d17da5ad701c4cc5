#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/base/ascii.h"

namespace etwlens::symbols {

// Reads a name that Visual C++ mangled. Names are in msvc_names.cpp, and the types within them in msvc_types.cpp.
class MsvcParser {
 public:
  // Thrown at anything unknown or malformed, and past the limits.
  struct NotUnderstood {};

  explicit MsvcParser(std::string_view mangled) : rest_(mangled) {}

  // Reads a whole symbol, and gives its name.
  std::string symbol();
  bool at_end() const { return rest_.empty(); }

 private:
  // C writes a type around what it declares, as in "int (*" and ")[4]".
  struct TypeText {
    std::string left;
    std::string right;

    std::string whole() const { return left + right; }
  };
  struct Signature {
    std::string result;
    std::string convention;
    std::string parameters;  // with the brackets
  };
  // A digit stands for one of the first ten names or parameter types. Each template has its own.
  struct Earlier {
    std::vector<std::string> name_keys;
    std::vector<std::string> names;
    std::vector<std::string> types;
  };
  // The innermost part of a name. Some are complete only once the rest has been read.
  struct OwnName {
    enum class Kind { kPlain, kConstructor, kDestructor, kConversion };

    Kind kind = Kind::kPlain;
    std::string text;
    std::string arguments;  // of a template, with the brackets
  };
  class Nesting {
   public:
    explicit Nesting(int& depth);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

  char next();
  bool next_is_digit() const { return !rest_.empty() && is_digit(rest_[0]); }
  bool skip(std::string_view expected);
  void expect(std::string_view expected);
  std::string number();
  std::string counted(std::string text);

  std::string initializer(std::string_view purpose);
  OwnName own_name();
  OwnName operator_name();
  OwnName template_name();
  std::string identifier();
  std::string scope();
  std::vector<std::string> scopes();
  std::string type_name();
  void remember(std::string_view key, const std::string& name);
  std::string encoding(OwnName& name);

  std::string template_arguments();
  std::string template_argument();
  TypeText type();
  TypeText extended_type();
  TypeText pointer(std::string_view sign, std::string_view own_qualifiers);
  TypeText array();
  std::string_view qualifiers();
  Signature signature(bool has_this);
  std::string parameters();

  std::string_view rest_;
  Earlier earlier_;
  int depth_ = 0;
  size_t text_bytes_ = 0;
};

}  // namespace etwlens::symbols
