#pragma once

#include <string>

#include "storage/state/modules.h"

namespace etwlens::testing {

// An image and its PDB. `parse` is at 0x1000 in app.cpp, with line 10 and from 0x1010 line 11, where `peek` is inlined
// for four bytes. `main` follows at 0x1020.
struct MadeUpBuild {
  static constexpr uint64_t kBase = 0x7FF6'0000'0000;

  // Another number gives other keys.
  explicit MadeUpBuild(uint8_t number = 1, const std::string& stem = "app");

  // NAME/KEY/NAME
  std::string pdb_in_store() const { return module.pdb + '/' + module.pdb_key + '/' + module.pdb; }
  std::string image_in_store() const { return module.name + '/' + module.key + '/' + module.name; }

  Guid guid;
  uint32_t time_stamp;
  ByteBuffer image;
  ByteBuffer pdb;
  storage::Module module;
};

}  // namespace etwlens::testing
