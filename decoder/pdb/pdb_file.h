#pragma once

#include <memory>

#include "decoder/pdb/globals.h"
#include "decoder/pdb/module.h"
#include "decoder/pdb/types.h"

namespace etwlens::pdb {

// A run of bytes that one module put into the image.
struct Contribution {
  RvaRange range;
  uint16_t module = 0;
  bool is_code = false;
};

// A PDB's parts, each read when it is first needed. Any thread may use it. It throws Error(kUnreadable).
class PdbFile {
 public:
  explicit PdbFile(std::shared_ptr<const ByteSource> file);

  uint16_t machine() const { return dbi_.header().machine; }
  size_t memory_bytes() const;
  const AddressMap& addresses() const { return addresses_; }
  const Globals& globals() const { return globals_; }
  const Types& types() const { return types_; }

  // Null if there is none.
  const Contribution* contribution_at(uint32_t rva) const;
  size_t module_count() const { return module_list().size(); }
  // Null if it is damaged. The most recent ones are kept.
  std::shared_ptr<const Module> module(uint32_t number) const;

  symbols::SourceLine source_line(const Module& module, const std::optional<FileLine>& line) const;
  std::string inlinee_name(const Module& module, uint32_t inlinee) const;
  std::optional<symbols::FrameData> frame_data(uint32_t rva) const;

 private:
  const std::vector<ModuleEntry>& module_list() const;
  std::vector<Contribution> read_contributions() const;
  std::shared_ptr<const Module> read_module(const ModuleHeader& header) const;
  std::string name_at(uint32_t offset) const;

  std::shared_ptr<const ByteSource> file_;
  Msf msf_;
  Dbi dbi_;
  AddressMap addresses_;
  Globals globals_;
  Types types_;
  Lazy<uint32_t> names_stream_;
  Lazy<std::vector<ModuleEntry>> module_list_;
  Lazy<std::vector<Contribution>> contributions_;
  Lazy<std::vector<FpoRecord>> fpo_records_;
  Lazy<std::vector<FrameRecord>> frame_records_;

  mutable std::mutex modules_mutex_;
  mutable std::map<uint32_t, std::shared_ptr<const Module>> modules_;
  mutable size_t module_bytes_ = 0;
};

}  // namespace etwlens::pdb
