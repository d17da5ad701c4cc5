#include "decoder/wprp/document.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/events/schema.h"

namespace etwlens::wprp {
namespace {

using events::attribute_of;
using events::bounded_name;

constexpr size_t kMaxBases = 32;
constexpr size_t kMaxAttributes = 64;
constexpr size_t kMaxAttributeBytes = 4096;
constexpr size_t kMaxNotes = 100;
// References multiply, so the work is bounded apart from the file's size.
constexpr size_t kMaxSteps = 1'000'000;
constexpr size_t kBytesPerStep = 64;

constexpr events::XmlFile::Wording kWording = {"WPR profile", "Correct that line, and upload the file again."};
constexpr std::string_view kReferenceSuffix = "Id";
constexpr auto kDefinitionKinds =
    std::to_array<std::string_view>({"SystemCollector", "EventCollector", "HeapEventCollector", "SystemProvider",
                                     "EventProvider", "HeapEventProvider", "HardwareCounter", "Profile"});
// These say what a thing is called or how a file is merged, and never what is recorded.
constexpr auto kLabels = std::to_array<std::string_view>(
    {"Id", "Base", "Name", "Value", "Description", "ProblemCategories", "TraceMergeProperties"});

bool is_off(std::string_view value) {
  return value.empty() || value == "0" || equals_ignoring_case(value, "false");
}

bool is_reference(pugi::xml_node node) {
  return kind_of(node).ends_with(kReferenceSuffix);
}

std::string_view referred_kind(pugi::xml_node node) {
  const std::string_view kind = kind_of(node);
  return is_reference(node) ? kind.substr(0, kind.size() - kReferenceSuffix.size()) : kind;
}

std::string id_of(pugi::xml_node node) {
  return attribute_of(node, node.attribute("Value") ? "Value" : "Id");
}

// Equal for two mentions of the same member of a list. Empty for one that is like no other.
std::string member_key(pugi::xml_node node) {
  const std::string id = id_of(node);
  if (id.empty()) return "";
  const std::optional<uint64_t> number = parse_unsigned(id);
  return fmt::format("{} {}", bounded_name(referred_kind(node)), number ? std::to_string(*number) : to_lower_ascii(id));
}

pugi::xml_node last_with(const Layers& layers, const char* attribute) {
  const auto found = std::find_if(layers.rbegin(), layers.rend(), [attribute](const pugi::xml_node& layer) {
    return !attribute_of(layer, attribute).empty();
  });
  return found != layers.rend() ? *found : pugi::xml_node();
}

void check_attributes(const events::XmlFile& xml, pugi::xml_node node) {
  size_t count = 0;
  for (const pugi::xml_attribute attribute : node.attributes()) {
    if (++count > kMaxAttributes) xml.fail(node, fmt::format("an element has more than {} attributes", kMaxAttributes));
    if (std::string_view(attribute.name()).size() + std::string_view(attribute.value()).size() > kMaxAttributeBytes) {
      xml.fail(node, fmt::format("an attribute is longer than {} bytes", kMaxAttributeBytes));
    }
  }
  if (std::string_view(node.name()).size() > events::kMaxNameBytes) xml.fail(node, "an element's name is too long");
}

// A list's members in the order that they were first added.
class Members {
 public:
  void add(pugi::xml_node node) {
    const std::string key = member_key(node);
    const size_t place = key.empty() ? members_.size() : places_.try_emplace(key, members_.size()).first->second;
    if (place == members_.size()) members_.emplace_back();
    members_[place].push_back(node);
  }

  void remove(pugi::xml_node node) {
    if (const auto place = places_.find(member_key(node)); place != places_.end()) members_[place->second].clear();
  }

  std::vector<Layers> take() {
    std::erase(members_, Layers{});
    return std::move(members_);
  }

 private:
  std::vector<Layers> members_;
  std::map<std::string, size_t> places_;
};

}  // namespace

std::string_view kind_of(pugi::xml_node node) {
  return events::without_prefix(node.name());
}

Document::Document(Bytes file) : xml_(file, kWording) {
  xml_.root().find_node([this](pugi::xml_node node) {
    check_attributes(xml_, node);
    return false;
  });
  for (const std::string_view kind : kDefinitionKinds) {
    for (const pugi::xml_node node : xml_.elements(kind)) {
      const std::string id = attribute_of(node, "Id");
      const bool is_new = definitions_.try_emplace({std::string(kind), to_lower_ascii(id)}, node).second;
      // Profiles that define a provider in place often give it the same id.
      if (!is_new && !id.empty() && kind_of(node.parent()) == "Profiles") {
        xml_.fail(node, fmt::format("the {} \"{}\" is defined twice", kind, bounded_name(id)));
      }
    }
  }
}

Layers Document::resolve(const Layers& mentions) {
  const pugi::xml_node first = mentions.front();
  Layers layers = with_bases(is_reference(first) ? find(referred_kind(first), xml_.required(first, "Value")) : first);
  layers.insert(layers.end(), mentions.begin() + (is_reference(first) ? 0 : 1), mentions.end());
  return layers;
}

pugi::xml_node Document::find(std::string_view kind, const std::string& id) {
  const auto found = definitions_.find({std::string(kind), to_lower_ascii(id)});
  if (found != definitions_.end()) return found->second;
  note(fmt::format("The {} \"{}\" is left out: the file does not define it, and those built into WPR are not known.",
                   bounded_name(kind), bounded_name(id)));
  return {};
}

Layers Document::with_bases(pugi::xml_node definition) {
  Layers layers;
  for (pugi::xml_node node = definition; node;) {
    spend_step(node);
    if (std::ranges::find(layers, node) != layers.end()) {
      xml_.fail(node, fmt::format("the {} \"{}\" inherits from itself", kind_of(node), bounded_name(id_of(node))));
    }
    if (layers.size() > kMaxBases)
      xml_.fail(definition, fmt::format("it inherits through more than {} bases", kMaxBases));
    layers.push_back(node);
    const std::string base = attribute_of(node, "Base");
    node = base.empty() ? pugi::xml_node() : find(kind_of(node), base);
  }
  std::ranges::reverse(layers);
  return layers;
}

std::vector<Layers> Document::list(const Layers& layers, std::string_view name, Operation unstated) {
  Members members;
  pugi::xml_node last_parent;
  for (const pugi::xml_node part : children(layers, name)) {
    // A second list in one element does not replace the first, unless it says so.
    const Operation operation = operation_of(part, part.parent() == last_parent ? Operation::kAdd : unstated);
    last_parent = part.parent();
    if (operation == Operation::kSet) members = {};
    for (const pugi::xml_node node : part.children()) {
      spend_step(node);
      if (node.type() != pugi::node_element) continue;
      if (operation == Operation::kRemove) {
        members.remove(node);
      } else {
        members.add(node);
      }
    }
  }
  return members.take();
}

Layers Document::children(const Layers& layers, std::string_view name) {
  Layers found;
  for (const pugi::xml_node layer : layers) {
    for (const pugi::xml_node child : layer.children()) {
      spend_step(child);
      if (kind_of(child) == name) found.push_back(child);
    }
  }
  return found;
}

Operation Document::operation_of(pugi::xml_node node, Operation unstated) const {
  const std::string operation = attribute_of(node, "Operation");
  if (operation.empty()) return unstated;
  if (equals_ignoring_case(operation, "Set")) return Operation::kSet;
  if (equals_ignoring_case(operation, "Add")) return Operation::kAdd;
  if (equals_ignoring_case(operation, "Remove")) return Operation::kRemove;
  xml_.fail(node, fmt::format("the Operation \"{}\" is not Set, Add or Remove", bounded_name(operation)));
}

std::string Document::text(const Layers& layers, const char* attribute) const {
  return attribute_of(last_with(layers, attribute), attribute);
}

std::optional<uint64_t> Document::number(const Layers& layers, const char* attribute, uint64_t max) const {
  const pugi::xml_node node = last_with(layers, attribute);
  return node ? std::optional(xml_.number(node, attribute, max)) : std::nullopt;
}

bool Document::flag(const Layers& layers, const char* attribute, bool unstated) const {
  const std::string stated = text(layers, attribute);
  if (stated.empty()) return unstated;
  if (is_off(stated)) return false;
  if (stated == "1" || equals_ignoring_case(stated, "true")) return true;
  xml_.fail(last_with(layers, attribute),
            fmt::format("{} is \"{}\", not true or false", attribute, bounded_name(stated)));
}

std::string Document::value(const Layers& layers) const {
  return bounded_name(xml_.required(layers.back(), "Value"));
}

uint64_t Document::numeric_value(const Layers& layers, uint64_t max) const {
  return xml_.number(layers.back(), "Value", max);
}

void Document::note_all_but(const Layers& layers, Names understood) {
  for (const pugi::xml_node layer : layers) {
    const auto check = [&](std::string_view name) {
      spend_step(layer);
      if (std::ranges::count(understood, name) > 0 || std::ranges::count(kLabels, name) > 0) return;
      const std::string id = bounded_name(id_of(layer));
      note(fmt::format("{} in the {}{} is ignored.", bounded_name(name), referred_kind(layer),
                       id.empty() ? "" : fmt::format(" \"{}\"", id)));
    };
    for (const pugi::xml_attribute attribute : layer.attributes()) {
      if (!is_off(trim(attribute.value()))) check(attribute.name());
    }
    for (const pugi::xml_node child : layer.children()) {
      if (child.type() == pugi::node_element) check(kind_of(child));
    }
  }
}

void Document::note(std::string sentence) {
  if (notes_.size() > kMaxNotes || std::ranges::count(notes_, sentence) > 0) return;
  notes_.push_back(notes_.size() < kMaxNotes ? std::move(sentence) : "More is ignored than is listed here.");
}

std::vector<std::string> Document::take_notes() {
  return std::exchange(notes_, {});
}

void Document::spend_step(pugi::xml_node node) {
  for (const pugi::xml_attribute attribute : node.attributes())
    steps_ += std::string_view(attribute.value()).size() / kBytesPerStep;
  if (++steps_ > kMaxSteps)
    xml_.fail(node, fmt::format("following the references takes more than {} steps", kMaxSteps));
}

}  // namespace etwlens::wprp
