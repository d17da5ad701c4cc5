#pragma once

#include "service/demo/story.h"

namespace etwlens::demo {

struct SourceFunction {
  std::string_view name;
  std::string_view file;
  uint32_t line = 0;
  std::vector<std::string_view> callees;  // in the same binary. It calls any other function through a pointer
  std::string_view inlined;               // the function that its loop's body comes from, if any
};

struct SourceProgram {
  Binary binary;
  std::vector<SourceFunction> functions;
};

// The made-up functions of the binaries that have symbols. explorer.exe has none, to show what that looks like.
std::vector<SourceProgram> program_table();

}  // namespace etwlens::demo
