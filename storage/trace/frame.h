#pragma once

#include <string>
#include <vector>

#include "storage/state/modules.h"

namespace etwlens::storage {

// An address, named as far as the trace allows.
struct Frame {
  Frame(uint64_t at, const Module* in)
      : address(at), module(in != nullptr ? in->name : ""), offset(in != nullptr ? at - in->base : 0) {}
  Frame(uint64_t at, std::string module_name, uint64_t module_base)
      : address(at), module(std::move(module_name)), offset(at - module_base) {}

  // "tcpip+0x1a2b", as debuggers write it. Empty outside any module.
  std::string symbol() const;

  uint64_t address;
  std::string module;  // empty outside any module
  uint64_t offset;     // from the module's base
};

struct Stack {
  StackId id{};
  bool complete = true;
  std::vector<Frame> frames;  // innermost first
};

}  // namespace etwlens::storage
