#pragma once

#include <string>
#include <vector>

#include "storage/state/modules.h"

namespace etwlens::storage {

// A function whose body the compiler copied into its caller, and the place reached within it.
struct InlinedCall {
  std::string function;
  std::string file;
  uint32_t line = 0;
};

// An address, named as far as the trace and the symbols allow. A Symbolizer fills in what follows `offset`.
struct Frame {
  Frame(uint64_t at, const Module* in)
      : address(at), module(in != nullptr ? in->name : ""), offset(in != nullptr ? at - in->base : 0) {}
  Frame(uint64_t at, std::string module_name, uint64_t module_base)
      : address(at), module(std::move(module_name)), offset(at - module_base) {}

  // "tcpip!TcpReceive+0x19" or "tcpip+0x1a2b", as debuggers write them. Empty outside any module.
  std::string symbol() const;
  // "tcpip!TcpReceive", by which to group. Without a function, symbol().
  std::string qualified_function() const;

  uint64_t address;
  std::string module;  // empty outside any module
  uint64_t offset;     // from the module's base

  std::string function;  // the outermost one, which was not inlined; empty if unknown
  uint32_t function_rva = 0;
  std::string file;  // with `line`, the place in `function`; empty and 0 if unknown
  uint32_t line = 0;
  std::vector<InlinedCall> inlined;  // innermost first
};

struct Stack {
  StackId id{};
  bool complete = true;
  std::vector<Frame> frames;  // innermost first
};

}  // namespace etwlens::storage
