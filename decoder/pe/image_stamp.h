#pragma once

#include <optional>
#include <string>

#include "decoder/base/byte_source.h"
#include "decoder/base/guid.h"

namespace etwlens::pe {

// What a loader's event and a symbol store know an image by.
struct ImageStamp {
  struct Pdb {
    Guid guid;
    uint32_t age = 0;
    std::string path;
    friend bool operator==(const Pdb&, const Pdb&) = default;
  };

  uint32_t time_stamp = 0;
  uint32_t size = 0;  // SizeOfImage
  uint32_t checksum = 0;
  std::optional<Pdb> pdb;
  friend bool operator==(const ImageStamp&, const ImageStamp&) = default;
};

// The PDB that a record of an image's debug directory names. Nothing if it is another kind of record.
std::optional<ImageStamp::Pdb> read_codeview(Bytes record);

// Reads a few kilobytes however large the file is, unlike PeFile. Nothing if the headers are malformed.
std::optional<ImageStamp> read_image_stamp(const ByteSource& file);

}  // namespace etwlens::pe
