#pragma once

#include <memory>
#include <optional>

#include "decoder/pe/pe_file.h"

namespace etwlens::ipt {

// The code in one file, by its offset from wherever the file is loaded.
class CodeImage {
 public:
  enum class Format : uint8_t { kFlat, kPe };

  // Throws Error if the file is empty, or is a PE image that is malformed or not for x86 or x64.
  CodeImage(ByteBuffer file, Format format);
  CodeImage(const CodeImage&) = delete;
  CodeImage& operator=(const CodeImage&) = delete;

  // In memory.
  uint64_t size() const { return pe_ ? pe_->size_of_image() : file_.size(); }
  // Nothing for flat code.
  const std::optional<pe::PeFile>& pe() const { return pe_; }

  // From `offset` to the end of its stretch of code. Of a PE image, only executable sections count.
  Bytes code_at(uint64_t offset) const;

 private:
  ByteBuffer file_;
  std::optional<pe::PeFile> pe_;  // borrows file_
};

using SharedImage = std::shared_ptr<const CodeImage>;

}  // namespace etwlens::ipt
