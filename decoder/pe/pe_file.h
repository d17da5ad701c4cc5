#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "decoder/base/bytes.h"
#include "decoder/base/guid.h"

namespace etwlens::pe {

constexpr uint16_t kMachineX86 = 0x014C;
constexpr uint16_t kMachineX64 = 0x8664;

// What tells one build of an image from another.
struct Identity {
  std::string key;      // in a symbol store, such as "D245230E7000"
  uint32_t size = 0;    // SizeOfImage
  std::string pdb;      // without its folder; empty if the image names none
  std::string pdb_key;  // likewise
};

struct Section {
  uint32_t rva = 0;
  Bytes bytes;  // the part that comes from the file; the loader fills the rest with zeros
  bool executable = false;
};

// Whether the DOS header leads to a PE signature. The start of a file is enough if it holds both.
bool looks_like_pe(Bytes file);

// Whether it is ntoskrnl.exe under any of its names, such as ntkrnlmp.exe and ntkrla57.exe.
bool is_kernel_file(std::string_view name);

std::string image_key(uint32_t timestamp, uint32_t size_of_image);
std::string pdb_key(const Guid& guid, uint32_t age);

// A 32- or 64-bit image as it lies on disk. It borrows the file's bytes.
class PeFile {
 public:
  // Throws Error(kUnreadable) if the headers are malformed or a section lies outside the file.
  explicit PeFile(Bytes file);

  uint16_t machine() const { return machine_; }
  bool is_64_bit() const { return is_64_bit_; }
  uint64_t preferred_base() const { return preferred_base_; }
  uint32_t size_of_image() const { return size_of_image_; }
  const std::vector<Section>& sections() const { return sections_; }

  Identity identity() const;

  // From `rva` to the end of its section's file bytes; empty if the file has none there.
  Bytes at_rva(uint32_t rva) const;
  // Whether the file has code at `rva`.
  bool is_executable(uint32_t rva) const;
  // The bytes of a data directory, as far as the file has them.
  Bytes directory(size_t index) const;
  uint32_t directory_rva(size_t index) const { return index < directories_.size() ? directories_[index].rva : 0; }
  // The text at `rva`; empty if the file has none there, or if no zero ends it within a few kilobytes.
  std::string string_at(uint32_t rva) const;

 private:
  struct Directory {
    uint32_t rva;
    uint32_t size;
  };

  void read_optional_header(Bytes header);
  void read_sections(Bytes table);

  Bytes file_;
  uint16_t machine_ = 0;
  bool is_64_bit_ = false;
  uint32_t timestamp_ = 0;
  uint32_t size_of_image_ = 0;
  uint64_t preferred_base_ = 0;
  std::vector<Directory> directories_;
  std::vector<Section> sections_;
};

}  // namespace etwlens::pe
