#include "decoder/writers/pdb_writer.h"

#include <algorithm>

#include "decoder/pdb/layout.h"
#include "decoder/pe/layout.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/pdb/module_writer.h"

namespace etwlens::writers {
namespace {

using symbols::RvaRange;

constexpr uint32_t kPdbCodeFlags = 0x6000'0020;
// The size that a public symbol is taken to have if no other follows it.
constexpr uint32_t kLastPublicSize = 0x1000;

uint32_t end_of_contents(const PdbSpec& spec) {
  uint64_t end = kPdbSectionRva;
  for (const PdbFunction& function : spec.functions) {
    end = std::max<uint64_t>(end, function.rva + function.size);
    for (const RvaRange& piece : function.split_off) end = std::max(end, piece.end());
    for (const PdbThunk& thunk : function.thunks) end = std::max<uint64_t>(end, thunk.rva + thunk.size);
  }
  for (const auto* list : {&spec.publics, &spec.public_data, &spec.globals}) {
    for (const PdbSymbol& symbol : *list) end = std::max<uint64_t>(end, symbol.rva + kLastPublicSize);
  }
  return static_cast<uint32_t>(end);
}

// Code that is in no range stays where it is.
ByteBuffer omap_stream(const std::vector<std::pair<RvaRange, uint32_t>>& moved, bool backwards) {
  std::map<uint32_t, uint32_t> entries = {{kPdbSectionRva, kPdbSectionRva}};
  const auto ends = [backwards](const RvaRange& range, uint32_t now) {
    return backwards ? std::pair(now, range.rva) : std::pair(range.rva, now);
  };
  for (const auto& [range, now] : moved) {
    for (const uint32_t start : {range.rva, now}) entries[start + range.size] = start + range.size;
  }
  for (const auto& [range, now] : moved) entries[ends(range, now).second] = 0;
  for (const auto& [range, now] : moved) entries[ends(range, now).first] = ends(range, now).second;
  ByteWriter out;
  for (const auto& [from, to] : entries) out.write(pdb::OmapEntry{from, to});
  return out.take();
}

class PdbBuilder {
 public:
  explicit PdbBuilder(const PdbSpec& spec) : spec_(spec), streams_(pdb::kIdStream + 1) {
    debug_streams_.fill(pdb::kNoStream);
  }

  ByteBuffer build() {
    for (const symbols::Type& type : spec_.types) types_.add_struct(type);
    add_modules();
    add_public_code();
    add_frames();
    add_address_map();
    ByteBuffer dbi = dbi_stream();
    ByteBuffer info = info_stream(add_stream(names_.stream()));
    streams_[pdb::kDbiStream] = std::move(dbi);
    streams_[pdb::kInfoStream] = std::move(info);
    streams_[pdb::kTypeStream] = types_.stream();
    streams_[pdb::kIdStream] = ids_.stream();
    return write_msf(streams_, spec_.block_size);
  }

 private:
  uint16_t add_stream(ByteBuffer stream) {
    streams_.push_back(std::move(stream));
    return static_cast<uint16_t>(streams_.size() - 1);
  }

  void add_debug_stream(pdb::DebugStream which, ByteBuffer stream) {
    if (!stream.empty()) debug_streams_[static_cast<size_t>(which)] = add_stream(std::move(stream));
  }

  // Publics, variables and references to procedures all have this shape.
  uint32_t add_record(pdb::SymbolKind kind, uint32_t first, uint32_t offset, uint16_t container,
                      std::string_view name) {
    const uint32_t record = size32(records_);
    write_symbol_record(records_, kind, ByteWriter().u32(first).u32(offset).u16(container).narrow_string(name));
    return record;
  }

  void contribute(RvaRange range) {
    contributions_.push_back({.section = kPdbSection,
                              .offset = range.rva - kPdbSectionRva,
                              .size = range.size,
                              .characteristics = kPdbCodeFlags,
                              .module = module_count_});
  }

  void list_module(pdb::ModuleHeader header, std::string_view name) {
    header.first_contribution.module = module_count_++;
    modules_.write(header).narrow_string(name).narrow_string(name).align(4);
  }

  void add_modules() {
    const uint32_t function_type = types_.add_function_type();
    std::map<std::string, std::vector<const PdbFunction*>> by_file;
    for (const PdbFunction& function : spec_.functions) by_file[function.file].push_back(&function);
    for (const auto& [file, functions] : by_file) {
      PdbModuleWriter module(names_, ids_, function_type);
      const auto number = static_cast<uint16_t>(module_count_ + 1);
      for (const PdbFunction* function : functions) {
        const uint32_t record = module.add(*function);
        globals_.add(function->name,
                     add_record(pdb::SymbolKind::kProcedureReference, 0, record, number, function->name));
        contribute({function->rva, function->size});
        for (const RvaRange& piece : function->split_off) contribute(piece);
        for (const PdbThunk& thunk : function->thunks) contribute({thunk.rva, thunk.size});
      }
      list_module({.stream = add_stream(module.stream()),
                   .symbols_size = module.symbols_size(),
                   .lines_size = size32(module.subsections())},
                  file + ".obj");
    }
  }

  // Code that only a public symbol names comes from a module without symbols.
  void add_public_code() {
    std::map<uint32_t, bool> is_bare = {{end_of_contents(spec_), false}};
    for (const PdbSymbol& symbol : spec_.publics) is_bare[symbol.rva] = true;
    for (const PdbSymbol& symbol : spec_.public_data) is_bare[symbol.rva] = false;
    for (const pdb::ContributionRecord& known : contributions_) {
      const uint32_t rva = known.offset + kPdbSectionRva;
      is_bare.erase(is_bare.lower_bound(rva), is_bare.lower_bound(rva + known.size));
      is_bare[rva] = false;
    }
    for (auto start = is_bare.begin(); start != is_bare.end(); ++start) {
      if (start->second) contribute({start->first, std::next(start)->first - start->first});
    }
    const ByteBuffer empty = ByteWriter().u32(pdb::kModuleSignature).u32(0).take();
    list_module({.stream = add_stream(empty), .symbols_size = sizeof(pdb::kModuleSignature)}, "* Linker *");
    std::ranges::stable_sort(contributions_, {}, &pdb::ContributionRecord::offset);
  }

  void add_frames() {
    ByteWriter old_style;
    ByteWriter new_style;
    for (const symbols::FrameData& frame : spec_.frames) {
      if (frame.program.empty()) {
        const uint32_t bits =
            frame.saved_registers_size / 4 | (frame.uses_frame_pointer ? pdb::FpoRecord::kUsesFramePointer : 0);
        old_style.write(pdb::FpoRecord{frame.code.rva, frame.code.size, frame.locals_size / 4,
                                       static_cast<uint16_t>(frame.parameters_size / 4),
                                       static_cast<uint8_t>(frame.prolog_size), static_cast<uint8_t>(bits)});
      } else {
        new_style.write(pdb::FrameRecord{frame.code.rva, frame.code.size, frame.locals_size, frame.parameters_size, 0,
                                         names_.add(frame.program), static_cast<uint16_t>(frame.prolog_size),
                                         static_cast<uint16_t>(frame.saved_registers_size)});
      }
    }
    add_debug_stream(pdb::DebugStream::kFpo, old_style.take());
    add_debug_stream(pdb::DebugStream::kFrameData, new_style.take());
  }

  void add_address_map() {
    const pe::SectionHeader section{.name = {".text"},
                                    .virtual_size = end_of_contents(spec_) - kPdbSectionRva,
                                    .rva = kPdbSectionRva,
                                    .characteristics = kPdbCodeFlags};
    add_debug_stream(pdb::DebugStream::kSections, ByteWriter().write(section).take());
    if (spec_.moved.empty()) return;
    add_debug_stream(pdb::DebugStream::kLinkedSections, ByteWriter().write(section).take());
    add_debug_stream(pdb::DebugStream::kToImage, omap_stream(spec_.moved, false));
    add_debug_stream(pdb::DebugStream::kToLinked, omap_stream(spec_.moved, true));
  }

  ByteBuffer publics_stream() {
    constexpr uint32_t kIsFunction = 2;
    PdbSymbolIndex index;
    std::multimap<uint32_t, uint32_t> by_address;
    for (const auto* list : {&spec_.publics, &spec_.public_data}) {
      for (const PdbSymbol& symbol : *list) {
        const uint32_t record = add_record(pdb::SymbolKind::kPublic, list == &spec_.publics ? kIsFunction : 0,
                                           symbol.rva - kPdbSectionRva, kPdbSection, symbol.name);
        index.add(symbol.name, record);
        by_address.emplace(symbol.rva, record);
      }
    }
    const ByteBuffer table = index.table();
    ByteWriter out;
    out.write(pdb::PublicsHeader{size32(table), size32(by_address) * uint32_t{sizeof(uint32_t)}}).bytes(table);
    for (const auto& [rva, record] : by_address) out.u32(record);
    return out.take();
  }

  ByteBuffer globals_stream() {
    for (const PdbSymbol& symbol : spec_.globals) {
      globals_.add(symbol.name,
                   add_record(pdb::SymbolKind::kGlobalData, 0, symbol.rva - kPdbSectionRva, kPdbSection, symbol.name));
    }
    return globals_.table();
  }

  ByteBuffer dbi_stream() {
    ByteWriter contributions;
    contributions.u32(pdb::kContributionsVersion1);
    for (const pdb::ContributionRecord& record : contributions_) contributions.write(record);
    ByteWriter files;  // it lists none for any module
    files.u16(module_count_).u16(0).fill(module_count_ * sizeof(uint32_t));
    const ByteBuffer edit_names = PdbNames().stream();
    const pdb::DbiHeader header{.mark = pdb::kNewFormatMark,
                                .version = 19990903,
                                .age = spec_.age,
                                .globals_stream = add_stream(globals_stream()),
                                .build = 0x8E00,  // 14.0
                                .publics_stream = add_stream(publics_stream()),
                                .records_stream = add_stream(records_.take()),
                                .modules_size = size32(modules_),
                                .contributions_size = size32(contributions),
                                .files_size = size32(files),
                                .debug_streams_size = sizeof(debug_streams_),
                                .edit_names_size = size32(edit_names),
                                .machine = spec_.is_64_bit ? pe::kMachineX64 : pe::kMachineX86};
    ByteWriter out;
    out.write(header).bytes(modules_.view()).bytes(contributions.view()).bytes(files.view());
    return out.bytes(edit_names).write(debug_streams_).take();
  }

  ByteBuffer info_stream(uint16_t names_stream) const {
    constexpr uint32_t kHasIdStream = 20140508;
    constexpr uint32_t kSlots = 2;
    ByteWriter out;
    out.write(pdb::InfoHeader{20000404, 0, spec_.age, spec_.guid});
    out.u32(size32(pdb::kNamesStreamName) + 1).narrow_string(pdb::kNamesStreamName);
    // A hash table of one entry: its size, a word of used slots, no words of deleted ones, and the entry.
    out.u32(1).u32(kSlots).u32(1).u32(1U << pdb_name_hash(pdb::kNamesStreamName) % kSlots).u32(0);
    return out.u32(0).u32(names_stream).u32(0).u32(kHasIdStream).take();
  }

  const PdbSpec& spec_;
  std::vector<ByteBuffer> streams_;
  std::array<uint16_t, pdb::kDebugStreamCount> debug_streams_{};
  PdbNames names_;
  PdbTypeTable types_;
  PdbTypeTable ids_;
  ByteWriter records_;
  PdbSymbolIndex globals_;
  ByteWriter modules_;
  uint16_t module_count_ = 0;
  std::vector<pdb::ContributionRecord> contributions_;
};

}  // namespace

ByteBuffer write_pdb(const PdbSpec& spec) {
  return PdbBuilder(spec).build();
}

}  // namespace etwlens::writers
