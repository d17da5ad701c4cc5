#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/json.h"
#include "decoder/base/guid.h"

namespace etwlens::api {

// Values that have passed their schemas; schema.h says which T goes with which. Asking for a name that was not
// declared, or for the wrong type, is a bug and ends in a 500.
class Arguments {
 public:
  Arguments() = default;
  explicit Arguments(Json checked);

  template <typename T>
  std::optional<T> find(std::string_view name) const {
    if (!has(name)) return std::nullopt;
    return get<T>(name);
  }

  // For a parameter that is required or has a default. An array that was left out is empty.
  template <typename T>
  T get(std::string_view name) const {
    T value{};
    member(name).read(value);
    return value;
  }

  bool has(std::string_view name) const;
  // Those that were left out are null.
  const Json& json() const { return *value_; }

 private:
  Arguments part(const Json& inner) const;
  Arguments member(std::string_view name) const;
  std::vector<Arguments> elements() const;

  void read(bool& into) const;
  void read(int64_t& into) const;
  void read(double& into) const;
  void read(std::string& into) const;
  void read(Guid& into) const;
  void read(Arguments& into) const { into = *this; }

  template <std::integral T>
  void read(T& into) const {
    int64_t wide = 0;
    read(wide);
    into = static_cast<T>(wide);
  }

  template <typename T>
  void read(std::vector<T>& into) const {
    for (const Arguments& element : elements()) element.read(into.emplace_back());
  }

  std::shared_ptr<const Json> value_;
};

}  // namespace etwlens::api
