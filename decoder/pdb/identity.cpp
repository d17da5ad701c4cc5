#include "decoder/pdb/identity.h"

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/pdb/layout.h"
#include "decoder/pdb/msf.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::pdb {
namespace {

struct OtherFormat {
  std::string_view magic;
  std::string_view name;
  std::string_view remedy;
};

constexpr std::array<OtherFormat, 3> kOtherFormats = {{
    {"BSJB", "a portable PDB of .NET",
     "It describes managed code only. Use the PDB of a native .exe, .dll or .sys file."},
    {"Microsoft MSFZ Container", "a compressed PDB (MSFZ, also called PDZ)",
     "Convert it to a plain PDB with Microsoft's pdbtool, or fetch the plain one from the symbol server."},
    {"Microsoft C/C++ program database 2.00", "a PDB of version 2.0",
     "Build the program with Visual C++ 7 or later, or use its exports by uploading the image."},
}};

const OtherFormat* other_format(Bytes start) {
  for (const OtherFormat& format : kOtherFormats) {
    if (as_text(start).starts_with(format.magic)) return &format;
  }
  return nullptr;
}

void refuse_other_formats(const ByteSource& file) {
  constexpr size_t kMagicBytes = 64;
  if (const OtherFormat* format = other_format(file.read(0, kMagicBytes))) {
    throw Error(ErrorCode::kUnreadable, fmt::format("The file is {}, which is not supported.", format->name),
                std::string(format->remedy));
  }
}

}  // namespace

bool looks_like_pdb(Bytes start) {
  return as_text(start).starts_with(kMsfMagic) || other_format(start) != nullptr;
}

Identity read_identity(const ByteSource& file) {
  refuse_other_formats(file);
  const Msf msf(file);
  const auto info = msf.stream(kInfoStream).value<InfoHeader>(0);
  const Stream dbi = msf.stream(kDbiStream);
  if (dbi.size() == 0) {
    throw Error(ErrorCode::kUnreadable, "The PDB holds only types, like the vc140.pdb that a compiler writes.",
                "Use the PDB that the linker wrote beside the .exe, .dll or .sys file.");
  }
  // Tools that change a PDB raise the age in the info stream, but the image keeps this one.
  const uint32_t linked_age = dbi.value<DbiHeader>(0).age;
  const uint32_t age = linked_age != 0 ? linked_age : info.age;
  return {info.guid, age, pe::pdb_key(info.guid, age)};
}

}  // namespace etwlens::pdb
