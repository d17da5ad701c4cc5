#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "decoder/dump/dump.h"
#include "decoder/dump/known_builds.h"

namespace etwlens::symbols {
class ModuleSymbols;
}

namespace etwlens::dump {

// Reads the kernel's structures by the names of their fields, such as read(thread, "_KTHREAD", "State"). An offset
// comes from the PDB, else from the debugger block, else from the table of known builds. Every answer is empty if the
// field is not known, or its bytes are not in the dump. For one thread; it borrows the dump.
class Kernel {
 public:
  // `symbols` are those of Dump::kernel_module(), or null.
  Kernel(const Dump& dump, std::shared_ptr<const symbols::ModuleSymbols> symbols);

  const Dump& dump() const { return dump_; }
  const Memory& memory() const { return *dump_.memory; }
  bool has_pdb() const { return symbols_ != nullptr; }
  bool is_build_known() const;

  std::optional<Member> member(std::string_view type, std::string_view name) const;
  std::optional<uint64_t> address_of(uint64_t object, std::string_view type, std::string_view name) const;
  // An integer, a pointer or a bit field, without its sign.
  std::optional<uint64_t> read(uint64_t object, std::string_view type, std::string_view name) const;

  // The address of a variable, such as "PspHostSiloGlobals". Without a PDB, only of KiProcessorBlock and
  // EtwpDebuggerData.
  std::optional<uint64_t> global(std::string_view name) const;

 private:
  std::optional<Member> find_member(std::string_view type, std::string_view name) const;

  const Dump& dump_;
  std::shared_ptr<const symbols::ModuleSymbols> symbols_;
  ByteBuffer debugger_block_;  // empty if it is absent or scrambled
  std::vector<KnownMember> known_;
  mutable std::map<std::string, std::optional<Member>> members_;
};

}  // namespace etwlens::dump
