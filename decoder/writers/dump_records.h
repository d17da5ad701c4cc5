#pragma once

#include "decoder/base/byte_writer.h"
#include "decoder/dump/dump.h"
#include "decoder/dump/layout.h"

// Records that both kinds of dump hold.
namespace etwlens::writers {

// A whole CONTEXT of x86 or x64.
ByteBuffer context_record(dump::Machine machine, const dump::Registers& registers);
// Empty if the module names no PDB.
ByteBuffer codeview_record(const dump::Module& module);
// Without a closing zero.
ByteBuffer utf16_bytes(std::string_view text);

}  // namespace etwlens::writers
