#include "decoder/writers/pe_tables.h"

#include <map>

#include "decoder/base/byte_writer.h"

namespace etwlens::writers {
namespace {

constexpr size_t kExportDirectoryIndex = 0;
constexpr size_t kImportDirectoryIndex = 1;
constexpr uint16_t kTablesSectionNumber = 2;
constexpr uint32_t kLoadConfigSize = 0x100;
constexpr uint32_t kSitePageSize = 0x1000;

// A block of relocations with one record, filled up to a multiple of four bytes.
ByteBuffer site_block(const pe::DynamicSite& site) {
  constexpr uint32_t kBlockSize = 12;
  uint32_t bits = site.field * 2 + (site.is_call ? 1 : 0);
  if (site.kind == pe::SiteKind::kSwitch) bits = site.field;
  if (site.kind == pe::SiteKind::kOverride) bits = pe::kRelativeOperandType;
  const uint32_t offset = site.rva % kSitePageSize;
  return ByteWriter().u32(site.rva - offset).u32(kBlockSize).u32(bits * kSitePageSize + offset).take();
}

// An override has the original function as its only candidate, and no diagram.
ByteBuffer site_entry(const pe::DynamicSite& site) {
  ByteBuffer block = site_block(site);
  if (site.kind != pe::SiteKind::kOverride) return block;
  ByteWriter list;
  list.u32(site.field)
      .u32(0)
      .u32(sizeof(uint32_t))
      .u32(static_cast<uint32_t>(block.size()))
      .u32(site.field)
      .bytes(block);
  return ByteWriter().u32(static_cast<uint32_t>(list.size())).bytes(list.view()).take();
}

class PeTableWriter {
 public:
  PeTableWriter(const PeSpec& spec, uint32_t rva) : spec_(spec), rva_(rva) {}

  PeTables write(uint32_t file_offset) && {
    write_debug_directory(file_offset);
    if (!spec_.exports.empty()) write_exports();
    if (!spec_.imports.empty()) write_imports();
    if (!spec_.sites.empty()) write_sites();
    if (!spec_.function_table.empty()) write_function_table();
    tables_.bytes = out_.take();
    return std::move(tables_);
  }

 private:
  uint32_t here() const { return rva_ + static_cast<uint32_t>(out_.size()); }
  uint32_t begin_table() {
    out_.align(sizeof(uint64_t));
    return here();
  }
  void end_directory(size_t index, uint32_t start) { tables_.directories[index] = {start, here() - start}; }

  uint32_t add_text(std::string_view text) {
    const uint32_t start = here();
    out_.narrow_string(text);
    return start;
  }

  void write_debug_directory(uint32_t file_offset) {
    ByteWriter record;
    record.u32(pe::kCodeViewMagic).write(spec_.pdb_guid).u32(spec_.pdb_age).narrow_string(spec_.pdb);
    constexpr uint32_t kEntrySize = sizeof(pe::DebugEntry);
    out_.write(pe::DebugEntry{.timestamp = spec_.timestamp,
                              .type = pe::kCodeViewDebugType,
                              .size = static_cast<uint32_t>(record.size()),
                              .rva = rva_ + kEntrySize,
                              .file_offset = file_offset + kEntrySize});
    if (!spec_.pdb.empty()) end_directory(pe::kDebugDirectory, rva_);
    out_.bytes(record.view());
  }

  // The directory spans the texts, as that is how a forwarder is told from an address.
  void write_exports() {
    constexpr size_t kFirstOrdinalOffset = 16;
    constexpr size_t kHeaderSize = 40;
    const uint32_t start = begin_table();
    out_.fill(kHeaderSize);
    std::vector<uint32_t> addresses;
    std::map<std::string_view, std::pair<uint32_t, uint16_t>> names;  // the text's RVA, and the address's index
    for (const pe::Export& entry : spec_.exports) {
      if (!entry.name.empty()) names[entry.name] = {add_text(entry.name), static_cast<uint16_t>(addresses.size())};
      addresses.push_back(entry.forwarder.empty() ? entry.rva : add_text(entry.forwarder));
    }
    const uint32_t address_table = begin_table();
    for (const uint32_t address : addresses) out_.u32(address);
    const uint32_t name_table = here();
    for (const auto& name : names) out_.u32(name.second.first);
    const uint32_t index_table = here();
    for (const auto& name : names) out_.u16(name.second.second);
    out_.patch(start - rva_ + kFirstOrdinalOffset,
               std::array<uint32_t, 6>{1, static_cast<uint32_t>(addresses.size()), static_cast<uint32_t>(names.size()),
                                       address_table, name_table, index_table});
    end_directory(kExportDirectoryIndex, start);
  }

  void write_imports() {
    const uint32_t slot_size = spec_.is_64_bit ? 8 : 4;
    const uint64_t by_ordinal = uint64_t{1} << (8 * slot_size - 1);
    std::vector<std::pair<uint32_t, uint64_t>> wanted;  // the module's name, and the slot's content
    wanted.reserve(spec_.imports.size());
    for (const pe::ExportReference& import : spec_.imports) {
      const uint32_t hint = begin_table();
      out_.u16(0).narrow_string(import.name);
      wanted.emplace_back(add_text(import.module), import.name.empty() ? by_ordinal | import.ordinal : hint);
    }
    const uint32_t slots = begin_table();
    for (const auto& entry : wanted) out_.pointer(entry.second, slot_size).pointer(0, slot_size);
    end_directory(pe::kImportAddressDirectory, slots);
    const uint32_t descriptors = here();
    for (uint32_t index = 0; index < wanted.size(); ++index) {
      out_.u32(0).u32(0).u32(0).u32(wanted[index].first).u32(slots + PeSpec::slot_index(index) * slot_size);
    }
    out_.fill(5 * sizeof(uint32_t));
    end_directory(kImportDirectoryIndex, descriptors);
  }

  void write_sites() {
    ByteWriter entries;
    for (const pe::DynamicSite& site : spec_.sites) {
      const ByteBuffer data = site_entry(site);
      entries.u64(static_cast<uint64_t>(site.kind)).u32(static_cast<uint32_t>(data.size())).bytes(data);
    }
    const uint32_t table = begin_table();
    out_.u32(pe::kDynamicTableVersion).u32(static_cast<uint32_t>(entries.size())).bytes(entries.view());
    const uint32_t config = begin_table();
    out_.u32(kLoadConfigSize).fill(pe::kDynamicTableLocationOffset - sizeof(uint32_t));
    out_.u32(table - rva_).u16(kTablesSectionNumber);
    out_.fill(config + kLoadConfigSize - here());
    end_directory(pe::kLoadConfigDirectory, config);
  }

  void write_function_table() {
    const uint32_t start = begin_table();
    for (const pe::FunctionTableRow& row : spec_.function_table) out_.write(row);
    end_directory(pe::kFunctionTableIndex, start);
  }

  const PeSpec& spec_;
  uint32_t rva_;
  ByteWriter out_;
  PeTables tables_;
};

}  // namespace

PeTables write_pe_tables(const PeSpec& spec, uint32_t rva, uint32_t file_offset) {
  return PeTableWriter(spec, rva).write(file_offset);
}

}  // namespace etwlens::writers
