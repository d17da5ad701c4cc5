#pragma once

#include "decoder/pdb/inline_site.h"
#include "decoder/pdb/line_tables.h"
#include "decoder/pdb/records.h"

namespace etwlens::pdb {

struct Procedure {
  std::string_view name;         // empty for a jump that incremental linking put before a function
  std::vector<RvaRange> pieces;  // the main body, then what was split off
  uint32_t record = 0;           // the offsets of its first and last records in the module
  uint32_t last_record = 0;
  uint32_t jumps_to = 0;  // if it has no name

  uint32_t entry() const { return pieces.front().rva; }
};

struct InlineFrame {
  uint32_t inlinee = 0;  // in the id stream
  std::optional<FileLine> line;
};

// What a PDB knows of one object file. Everything here throws Error(kUnreadable).
class Module {
 public:
  struct Piece {
    RvaRange range;
    uint32_t procedure = 0;
    uint32_t number = 0;  // within the procedure
  };

  Module(const Stream& stream, const ModuleHeader& header, const AddressMap& addresses);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  size_t size_in_bytes() const { return symbols_.size() + subsections_.size(); }
  const LineTables& lines() const { return lines_; }
  // In order of record.
  const std::vector<Procedure>& procedures() const { return procedures_; }

  // Null if there is none. Where the linker merged equal functions, the first.
  const Piece* piece_at(uint32_t rva) const;
  // Outermost first.
  std::vector<InlineFrame> inlined_at(const Piece& piece, uint32_t rva) const;

 private:
  void add_procedure(const Record& record, uint32_t offset, const AddressMap& addresses);
  void add_thunk(const Record& record, uint32_t offset, const AddressMap& addresses);
  void add_trampoline(const Record& record, uint32_t offset, const AddressMap& addresses);
  void add_split_off_code(const std::vector<Record>& records, const AddressMap& addresses);
  InlineFrame inline_frame(uint32_t inlinee, const InlinedLine& line) const;

  ByteBuffer symbols_;
  ByteBuffer subsections_;
  LineTables lines_;
  std::vector<Procedure> procedures_;
  std::vector<Piece> pieces_;
};

}  // namespace etwlens::pdb
