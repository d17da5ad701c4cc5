#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pugixml.hpp>

#include "decoder/base/bytes.h"

namespace etwlens::events {

// The XML of a manifest or a WPR profile. Names are compared without their prefixes, which each author chooses freely.
class XmlFile {
 public:
  // For errors. Both texts must outlive the file.
  struct Wording {
    std::string_view noun;  // "manifest"
    std::string_view remedy;
  };

  // Throws Error if the file is not well-formed.
  XmlFile(Bytes file, Wording wording);

  pugi::xml_node root() const { return document_.document_element(); }

  // At any depth, in the order of the file.
  std::vector<pugi::xml_node> elements(std::string_view name) const;

  // Throws Error, naming the node's line. `cause` has no full stop.
  [[noreturn]] void fail(pugi::xml_node node, std::string_view cause) const;

  // Both throw Error if the attribute is missing or is not such a value.
  std::string required(pugi::xml_node node, const char* attribute) const;
  uint64_t number(pugi::xml_node node, const char* attribute, uint64_t max) const;

 private:
  [[noreturn]] void fail_at(ptrdiff_t offset, std::string_view cause) const;

  Wording wording_;
  std::string text_;
  pugi::xml_document document_;
};

// "Start" for "win:Start".
std::string_view without_prefix(std::string_view name);

// Trimmed, and empty if it is missing.
std::string attribute_of(pugi::xml_node node, const char* name);

std::vector<pugi::xml_node> children_of(pugi::xml_node parent, std::string_view name);
// The children called `name` of every child called `group`.
std::vector<pugi::xml_node> grandchildren_of(pugi::xml_node parent, std::string_view group, std::string_view name);

}  // namespace etwlens::events
