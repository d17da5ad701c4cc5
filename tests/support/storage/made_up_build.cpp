#include "tests/support/storage/made_up_build.h"

#include "decoder/pe/pe_file.h"
#include "decoder/writers/pdb_writer.h"
#include "decoder/writers/pe_writer.h"

namespace etwlens::testing {

MadeUpBuild::MadeUpBuild(uint8_t number, const std::string& stem)
    : guid{{0xAB, number}}, time_stamp(0xABC00U + number) {
  image = writers::write_pe(
      {.code = ByteBuffer(0x40, 0x90), .timestamp = time_stamp, .pdb = stem + ".pdb", .pdb_guid = guid});
  const writers::PdbFunction parse = {.name = "parse",
                                      .rva = 0x1000,
                                      .size = 0x20,
                                      .file = "app.cpp",
                                      .lines = {{0, 10}, {0x10, 11}},
                                      .inlines = {{"peek", "peek.h", 3, 0x10, 4}}};
  pdb = writers::write_pdb({.guid = guid, .functions = {parse, {"main", 0x1020, 0x20, "app.cpp", {{0, 20}}}}});
  const pe::Identity identity = pe::PeFile(image).identity();
  module = {.base = kBase,
            .size = identity.size,
            .name = stem + ".exe",
            .key = identity.key,
            .pdb = identity.pdb,
            .pdb_key = identity.pdb_key};
}

}  // namespace etwlens::testing
