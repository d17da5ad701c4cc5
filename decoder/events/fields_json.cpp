#include "decoder/events/fields_json.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "decoder/base/text.h"

namespace etwlens::events {
namespace {

using Json = nlohmann::ordered_json;

std::string address_text(Address address, AddressStyle style) {
  return style == AddressStyle::kSortable ? sortable_hex_address(address.value) : hex_address(address.value);
}

std::string non_finite_text(double number) {
  if (std::isnan(number)) return "NaN";
  return number < 0 ? "-Infinity" : "Infinity";
}

bool needs_escape(char letter) {
  return letter == '"' || letter == '\\' || static_cast<uint8_t>(letter) < ' ';
}

std::string escape(char letter) {
  switch (letter) {
    case '"': return R"(\")";
    case '\\': return R"(\\)";
    case '\n': return R"(\n)";
    case '\r': return R"(\r)";
    case '\t': return R"(\t)";
    default: return fmt::format(R"(\u{:04x})", static_cast<int>(letter));
  }
}

struct TreeBuilder {
  AddressStyle style;

  template <typename Plain>
  Json operator()(const Plain& value) const {
    return value;
  }
  Json operator()(double number) const { return std::isfinite(number) ? Json(number) : Json(non_finite_text(number)); }
  Json operator()(Address address) const { return address_text(address, style); }

  Json operator()(const Values& values) const {
    Json array = Json::array();
    for (const Value& value : values) array.push_back(std::visit(*this, value.data));
    return array;
  }

  Json operator()(const Fields& fields) const {
    Json object = Json::object();
    // Names are unique already, so this skips the search that inserting by key would make.
    auto& members = object.get_ref<Json::object_t&>();
    members.reserve(fields.size());
    for (const Field& field : fields) members.emplace_back(field.name, std::visit(*this, field.value.data));
    return object;
  }
};

// SQL reads the fields of millions of events, and a tree for each would cost several times the decoding.
struct JsonTextWriter {
  std::string& out;
  AddressStyle style;

  void operator()(uint64_t number) const { out += std::to_string(number); }
  void operator()(int64_t number) const { out += std::to_string(number); }
  void operator()(bool flag) const { out += flag ? "true" : "false"; }
  void operator()(double number) const { out += TreeBuilder{style}(number).dump(); }
  void operator()(Address address) const { (*this)(address_text(address, style)); }

  void operator()(const std::string& text) const {
    out += '"';
    for (auto at = text.begin();; ++at) {
      const auto special = std::find_if(at, text.end(), [](char letter) { return needs_escape(letter); });
      out.append(std::string_view(at, special));
      if (special == text.end()) break;
      out += escape(*special);
      at = special;
    }
    out += '"';
  }

  void operator()(const Values& values) const {
    out += '[';
    for (const Value& value : values) {
      if (&value != values.data()) out += ',';
      std::visit(*this, value.data);
    }
    out += ']';
  }

  void operator()(const Fields& fields) const {
    out += '{';
    for (const Field& field : fields) {
      if (&field != fields.data()) out += ',';
      (*this)(field.name);
      out += ':';
      std::visit(*this, field.value.data);
    }
    out += '}';
  }
};

}  // namespace

Json fields_to_json(const Fields& fields, AddressStyle style) {
  return TreeBuilder{style}(fields);
}

std::string fields_to_json_text(const Fields& fields, AddressStyle style) {
  constexpr size_t kTypicalFieldSize = 32;
  std::string text;
  text.reserve(fields.size() * kTypicalFieldSize);
  JsonTextWriter{text, style}(fields);
  return text;
}

Json labels_to_json(const Fields& fields) {
  Json labels = Json::object();
  for (const Field& field : fields) {
    if (!field.label.empty()) labels[field.name] = field.label;
  }
  return labels;
}

}  // namespace etwlens::events
