#pragma once

#include <string>

#include "decoder/writers/kernel_events.h"
#include "service/demo/story.h"

// The functions of program_table.cpp, made into code. They are named as in "orders!Worker::run"; a name that the table
// lacks throws Error(kInternal).
namespace etwlens::demo {

uint64_t entry_of(std::string_view function);
// An instruction of its loop. `spot` is any number, and chooses which.
uint64_t address_in(std::string_view function, uint32_t spot = 0);
// Innermost first: an address in the first function, then those that the calls return to.
std::vector<uint64_t> call_stack(const std::vector<std::string_view>& functions, uint32_t spot = 0);
// What a thread with such a stack has in memory, from its stack pointer up.
ByteBuffer stack_bytes(const std::vector<uint64_t>& stack);

// What a binary's image events say of it.
constexpr uint32_t kProgramLinkTime = 0x6955'0000;
writers::PdbIdentity pdb_of(const Binary& binary);

struct ProgramFile {
  std::string name;
  ByteBuffer bytes;
};

// The images and the PDBs.
std::vector<ProgramFile> program_files();

}  // namespace etwlens::demo
