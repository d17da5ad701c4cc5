#pragma once

#include "decoder/pdb/layout.h"
#include "decoder/pdb/msf.h"

namespace etwlens::pdb {

struct ModuleEntry {
  ModuleHeader header;
  std::string name;
};

// The stream that leads to everything about code. Its tables are read when asked for, and throw Error(kUnreadable).
class Dbi {
 public:
  explicit Dbi(const Msf& msf);

  const DbiHeader& header() const { return header_; }
  Stream debug_stream(DebugStream which) const;
  std::vector<ModuleEntry> read_modules() const;
  std::vector<ContributionRecord> read_contributions() const;

 private:
  const Msf& msf_;
  Stream stream_;
  DbiHeader header_;
  std::vector<uint16_t> debug_streams_;
};

}  // namespace etwlens::pdb
