#include "decoder/ipt/code_image.h"

#include <fmt/core.h>

#include "decoder/base/error.h"

namespace etwlens::ipt {

CodeImage::CodeImage(ByteBuffer file, Format format) : file_(std::move(file)) {
  if (file_.empty()) throw Error(ErrorCode::kUnreadable, "The image is empty.", "Give a PE file, or flat code.");
  if (format == Format::kFlat) return;
  const uint16_t machine = pe_.emplace(file_).machine();
  if (machine != pe::kMachineX86 && machine != pe::kMachineX64) {
    throw Error(ErrorCode::kUnreadable, fmt::format("The image is for machine type {:#x}, not x86 or x64.", machine),
                "Give the build that ran on the traced machine.");
  }
}

Bytes CodeImage::code_at(uint64_t offset) const {
  if (!pe_) return offset < file_.size() ? Bytes(file_).subspan(offset) : Bytes();
  for (const pe::Section& section : pe_->sections()) {
    const uint64_t within = offset - section.rva;
    if (section.executable && within < section.bytes.size()) return section.bytes.subspan(within);
  }
  return {};
}

}  // namespace etwlens::ipt
