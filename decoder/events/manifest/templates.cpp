#include "decoder/events/manifest/templates.h"

#include <limits>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/events/sources/tdh_types.h"

namespace etwlens::events {
namespace {

using Source = Extent::Source;
// The fields read so far in one structure. Of two with one name, the nearer counts.
using IndexByName = std::map<std::string, uint32_t>;

class TemplateReader {
 public:
  explicit TemplateReader(const XmlFile& file) : file_(file) {}

  FieldSchemas read(pugi::xml_node element) {
    FieldSchemas fields = read_members(element, top_level_, 0);
    make_names_unique(fields);
    return fields;
  }

 private:
  FieldSchemas read_members(pugi::xml_node parent, IndexByName& siblings, size_t depth) {
    if (depth > kMaxStructDepth) file_.fail(parent, fmt::format("structures nest more than {} deep", kMaxStructDepth));
    FieldSchemas fields;
    for (const pugi::xml_node node : parent.children()) {
      const std::string_view kind = without_prefix(node.name());
      if (kind != "data" && kind != "struct") continue;
      if (++field_count_ > kMaxFieldsPerEvent) {
        file_.fail(node, fmt::format("a template has more than {} fields", kMaxFieldsPerEvent));
      }
      FieldSchema field{.name = attribute_of(node, "name"), .count = extent_of(node, "count", siblings)};
      if (kind == "struct") {
        IndexByName members;
        field.type = FieldType::kStruct;
        field.members = read_members(node, members, depth + 1);
      } else {
        read_data(node, siblings, field);
      }
      siblings[field.name] = static_cast<uint32_t>(fields.size());
      fields.push_back(std::move(field));
    }
    return fields;
  }

  // A type that is not known spoils only the events that use it, and only from that field on.
  void read_data(pugi::xml_node node, const IndexByName& siblings, FieldSchema& field) const {
    field.length = extent_of(node, "length", siblings);
    field.map = attribute_of(node, "map");
    apply_type(field, in_type_named(without_prefix(file_.required(node, "inType"))),
               meaning_of_out_type_named(without_prefix(attribute_of(node, "outType"))));
  }

  Extent extent_of(pugi::xml_node node, const char* attribute, const IndexByName& siblings) const {
    const std::string text = attribute_of(node, attribute);
    if (text.empty()) return {};
    if (parse_unsigned(text)) {
      return {Source::kFixed,
              static_cast<uint32_t>(file_.number(node, attribute, std::numeric_limits<uint16_t>::max()))};
    }
    if (const auto found = siblings.find(text); found != siblings.end()) return {Source::kSibling, found->second};
    if (const auto found = top_level_.find(text); found != top_level_.end()) return {Source::kTopLevel, found->second};
    file_.fail(node,
               fmt::format("the {} \"{}\" is neither a number nor an earlier field", attribute, bounded_name(text)));
  }

  const XmlFile& file_;
  IndexByName top_level_;
  size_t field_count_ = 0;
};

}  // namespace

FieldSchemas read_template(const XmlFile& file, pugi::xml_node element) {
  return TemplateReader(file).read(element);
}

}  // namespace etwlens::events
