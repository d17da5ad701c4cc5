#include "decoder/events/manifest/xml_file.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/events/schema.h"

namespace etwlens::events {
namespace {

// Each takes up to 128 bytes once it is parsed, and as few as 4 in the file.
constexpr size_t kMaxXmlParts = 1'000'000;

bool is_element(pugi::xml_node node, std::string_view name) {
  return node.type() == pugi::node_element && without_prefix(node.name()) == name;
}

}  // namespace

XmlFile::XmlFile(Bytes file, Wording wording) : wording_(wording), text_(decode_text_file(file)) {
  size_t parts = 0;
  const auto excess = std::ranges::find_if(
      text_, [&parts](char letter) { return (letter == '<' || letter == '=') && ++parts > kMaxXmlParts; });
  if (excess != text_.end()) {
    fail_at(excess - text_.begin(), fmt::format("there are more than {} tags and attributes", kMaxXmlParts));
  }
  const pugi::xml_parse_result result =
      document_.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) fail_at(result.offset, fmt::format("the XML is malformed ({})", to_lower_ascii(result.description())));
}

std::vector<pugi::xml_node> XmlFile::elements(std::string_view name) const {
  std::vector<pugi::xml_node> found;
  // find_node visits every node without recursion, however deep the file nests.
  document_.find_node([&](pugi::xml_node node) {
    if (is_element(node, name)) found.push_back(node);
    return false;
  });
  return found;
}

void XmlFile::fail(pugi::xml_node node, std::string_view cause) const {
  fail_at(node.offset_debug(), cause);
}

void XmlFile::fail_at(ptrdiff_t offset, std::string_view cause) const {
  const std::string_view before = std::string_view(text_).substr(0, std::max<ptrdiff_t>(offset, 0));
  const auto line = std::ranges::count(before, '\n') + 1;
  throw Error(ErrorCode::kUnreadable, fmt::format("Line {} of the {}: {}.", line, wording_.noun, cause),
              std::string(wording_.remedy));
}

std::string XmlFile::required(pugi::xml_node node, const char* attribute) const {
  std::string value = attribute_of(node, attribute);
  if (value.empty()) fail(node, fmt::format("<{}> has no {}", bounded_name(node.name()), attribute));
  return value;
}

uint64_t XmlFile::number(pugi::xml_node node, const char* attribute, uint64_t max) const {
  const std::string text = required(node, attribute);
  const std::optional<uint64_t> value = parse_unsigned(text);
  if (!value || *value > max) {
    fail(node, fmt::format("the {} \"{}\" is not a number from 0 to {}", attribute, bounded_name(text), max));
  }
  return *value;
}

std::string_view without_prefix(std::string_view name) {
  return name.substr(name.find(':') + 1);
}

std::string attribute_of(pugi::xml_node node, const char* name) {
  // A character reference can name a surrogate, which pugixml writes as bytes that are not UTF-8.
  return narrow_to_utf8(as_bytes(trim(node.attribute(name).value())));
}

std::vector<pugi::xml_node> children_of(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent.children()) {
    if (is_element(child, name)) found.push_back(child);
  }
  return found;
}

std::vector<pugi::xml_node> grandchildren_of(pugi::xml_node parent, std::string_view group, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : children_of(parent, group)) {
    const std::vector<pugi::xml_node> members = children_of(child, name);
    found.insert(found.end(), members.begin(), members.end());
  }
  return found;
}

}  // namespace etwlens::events
