#pragma once

#include <memory>
#include <optional>
#include <span>

#include "decoder/pe/dynamic_relocations.h"
#include "decoder/pe/imports.h"

namespace etwlens::ipt {

// The code in one file, by its offset from wherever the file is loaded. It does not change, so threads may share it.
class CodeImage {
 public:
  enum class Format : uint8_t { kFlat, kPe };

  // Throws Error if the file is empty, or is a PE image that is malformed or not for x86 or x64.
  CodeImage(std::shared_ptr<const ByteBuffer> file, Format format);
  CodeImage(ByteBuffer file, Format format) : CodeImage(std::make_shared<ByteBuffer>(std::move(file)), format) {}
  CodeImage(const CodeImage&) = delete;
  CodeImage& operator=(const CodeImage&) = delete;

  // In memory.
  uint64_t size() const { return pe_ ? pe_->size_of_image() : file_->size(); }
  Bytes file() const { return *file_; }
  // Nothing for flat code.
  const std::optional<pe::PeFile>& pe() const { return pe_; }

  // From `offset` to the end of its stretch of code. Of a PE image, only executable sections count.
  Bytes code_at(uint64_t offset) const;

  // The places that Windows may rewrite. There are none if their table is damaged.
  std::span<const pe::DynamicSite> sites() const { return sites_; }
  std::span<const pe::DynamicSite> sites_within(uint64_t offset, uint64_t size) const;
  bool has_damaged_sites() const { return has_damaged_sites_; }

  // Both give null if there is none.
  const pe::ExportReference* import_of(const pe::DynamicSite& site) const;
  const pe::Export* find_export(const pe::ExportReference& wanted) const;

 private:
  void read_tables(const pe::PeFile& image);

  std::shared_ptr<const ByteBuffer> file_;
  std::optional<pe::PeFile> pe_;  // borrows file_
  std::optional<pe::Exports> exports_;
  std::vector<pe::Import> imports_;
  uint32_t import_table_rva_ = 0;
  std::vector<pe::DynamicSite> sites_;
  bool has_damaged_sites_ = false;
};

using SharedImage = std::shared_ptr<const CodeImage>;

}  // namespace etwlens::ipt
