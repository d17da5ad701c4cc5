#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "decoder/events/manifest/xml_file.h"

namespace etwlens::wprp {

// The XML elements that together describe one thing: its furthest Base first, and what refers to it last.
using Layers = std::vector<pugi::xml_node>;
using Names = std::initializer_list<std::string_view>;

enum class Operation { kSet, kAdd, kRemove };

// A .wprp file's XML, with the rules by which its elements inherit from and refer to each other.
class Document {
 public:
  explicit Document(Bytes file);

  const events::XmlFile& xml() const { return xml_; }

  // `mentions` are a definition (<EventProvider>), or references to one (<EventProviderId>). What the file does not
  // define is left out, with a note: WPR has definitions of its own.
  Layers resolve(const Layers& mentions);

  // What is in the list `name` once every layer's Operation has been applied. A member that was added again has a
  // layer for each time. `unstated` is the operation of a list that names none.
  std::vector<Layers> list(const Layers& layers, std::string_view name, Operation unstated = Operation::kSet);
  // Those called `name`, of each layer in turn.
  Layers children(const Layers& layers, std::string_view name);
  Operation operation_of(pugi::xml_node node, Operation unstated) const;

  // The attribute in the last layer that has it.
  std::string text(const Layers& layers, const char* attribute) const;
  std::optional<uint64_t> number(const Layers& layers, const char* attribute, uint64_t max) const;
  bool flag(const Layers& layers, const char* attribute, bool unstated = false) const;
  // The Value, which must be there.
  std::string value(const Layers& layers) const;
  uint64_t numeric_value(const Layers& layers, uint64_t max) const;

  // Notes the attributes and children that are not among those named, except for labels and options that are off.
  void note_all_but(const Layers& layers, Names understood);
  void note(std::string sentence);
  // Those since the last call, each once.
  std::vector<std::string> take_notes();

 private:
  pugi::xml_node find(std::string_view kind, const std::string& id);
  Layers with_bases(pugi::xml_node definition);
  void spend_step(pugi::xml_node node);

  events::XmlFile xml_;
  std::map<std::pair<std::string, std::string>, pugi::xml_node> definitions_;  // by kind and lower-case id
  std::vector<std::string> notes_;
  size_t steps_ = 0;
};

// The element's name without any prefix.
std::string_view kind_of(pugi::xml_node node);

}  // namespace etwlens::wprp
