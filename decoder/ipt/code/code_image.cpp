#include "decoder/ipt/code/code_image.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"

namespace etwlens::ipt {

CodeImage::CodeImage(std::shared_ptr<const ByteBuffer> file, Format format) : file_(std::move(file)) {
  if (file_->empty()) throw Error(ErrorCode::kUnreadable, "The image is empty.", "Give a PE file, or flat code.");
  if (format == Format::kFlat) return;
  const pe::PeFile& image = pe_.emplace(*file_);
  if (image.machine() != pe::kMachineX86 && image.machine() != pe::kMachineX64) {
    throw Error(ErrorCode::kUnreadable,
                fmt::format("The image is for machine type {:#x}, not x86 or x64.", image.machine()),
                "Give the build that ran on the traced machine.");
  }
  read_tables(image);
}

void CodeImage::read_tables(const pe::PeFile& image) {
  exports_.emplace(image);
  try {
    sites_ = pe::read_dynamic_sites(image);
  } catch (const Error&) {
    has_damaged_sites_ = true;
  }
  if (sites_.empty()) return;
  imports_ = pe::read_imports(image);
  import_table_rva_ = image.directory_rva(pe::kImportAddressDirectory);
}

Bytes CodeImage::code_at(uint64_t offset) const {
  if (!pe_) return offset < file_->size() ? file().subspan(offset) : Bytes();
  for (const pe::Section& section : pe_->sections()) {
    const uint64_t within = offset - section.rva;
    if (section.executable && within < section.bytes.size()) return section.bytes.subspan(within);
  }
  return {};
}

std::span<const pe::DynamicSite> CodeImage::sites_within(uint64_t offset, uint64_t size) const {
  const auto offset_of = [](const pe::DynamicSite& site) { return uint64_t{site.rva}; };
  const auto first = std::ranges::lower_bound(sites_, offset, {}, offset_of);
  return {first, std::ranges::lower_bound(first, sites_.end(), offset + size, {}, offset_of)};
}

const pe::ExportReference* CodeImage::import_of(const pe::DynamicSite& site) const {
  const uint32_t slot = import_table_rva_ + site.field * uint32_t{sizeof(uint64_t)};
  const auto found = std::ranges::lower_bound(imports_, slot, {}, &pe::Import::slot_rva);
  return found != imports_.end() && found->slot_rva == slot ? &found->target : nullptr;
}

const pe::Export* CodeImage::find_export(const pe::ExportReference& wanted) const {
  if (!exports_) return nullptr;
  return wanted.name.empty() ? exports_->find(wanted.ordinal) : exports_->find(wanted.name);
}

}  // namespace etwlens::ipt
