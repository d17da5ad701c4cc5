#pragma once

#include <optional>

#include "decoder/ipt/code/address_space.h"

// As it loads a driver, Windows may turn `call [import]; nop` into `mov r10, [import]; call target`, and a jump
// likewise. The direct branch leaves no TIP in the trace, so the path can be followed only through the rewritten bytes.
namespace etwlens::ipt {

// A rewritten branch whose target the images at hand do not tell.
struct UnknownImport {
  pe::ExportReference import;       // at the end of any forwarders
  const Module* lacking = nullptr;  // whose image would tell; null if it is not known which module exports it
};

// `code` holds the file's bytes of `module` from `address` on. Rewrites them, and returns how many are then known:
// they end before a branch whose target is unknown.
size_t apply_import_optimization(const AddressSpace& space, const Module& module, const CodeImage& image,
                                 uint64_t address, MutableBytes code);

// What it shows that the indirect branch at `address`, read as in the file, seems to have gone to `target`.
enum class ImportEvidence : uint8_t {
  kNone,
  kRanAsInFile,  // that is the very address of its import
  kRewritten,    // its import is not there, so the TIP belongs to a later branch
};
ImportEvidence weigh_import_branch(const AddressSpace& space, uint64_t address, uint64_t target);

// Nothing unless the code ends at `address` for that reason.
std::optional<UnknownImport> unknown_import_at(const AddressSpace& space, uint64_t address);

}  // namespace etwlens::ipt
