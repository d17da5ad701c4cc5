#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What symbols say about an image. Addresses are RVAs: offsets from the image's base.
namespace etwlens::symbols {

struct RvaRange {
  uint32_t rva = 0;
  uint32_t size = 0;

  uint64_t end() const { return uint64_t{rva} + size; }
  bool contains(uint32_t address) const { return address >= rva && address - rva < size; }
  friend bool operator==(const RvaRange&, const RvaRange&) = default;
};

enum class Origin {
  kProcedure,  // a PDB's record of the function, with its exact size
  kPublic,     // a PDB's public symbol
  kExport,
};

struct Function {
  std::string name;  // demangled and without parameters, such as "std::exception::what"
  uint32_t rva = 0;  // its entry. Code that was split off can lie before it
  RvaRange piece;    // the unbroken run of its code that holds the address asked for
  Origin origin = Origin::kProcedure;
};

// An empty file and line 0 mean unknown.
struct SourceLine {
  std::string file;
  uint32_t line = 0;
  friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

struct InlinedFunction {
  std::string name;
  SourceLine source;  // within that function
  friend bool operator==(const InlinedFunction&, const InlinedFunction&) = default;
};

struct Location {
  Function function;                     // the outermost, which the processor called
  SourceLine source;                     // within that function
  std::vector<InlinedFunction> inlined;  // innermost first
};

struct Field {
  std::string name;
  uint64_t offset = 0;
  uint64_t size = 0;  // in bytes; for a bit field, of the integer that holds it. 0 if unknown
  uint8_t bit_position = 0;
  uint8_t bit_count = 0;  // 0 unless it is a bit field
  std::string type;       // if the field is itself a struct, class or union, its name
  friend bool operator==(const Field&, const Field&) = default;
};

// A struct, class or union. The fields of its base classes are among its own.
struct Type {
  std::string name;
  uint64_t size = 0;
  std::vector<Field> fields;
};

// How to step out of 32-bit x86 code. Sizes are in bytes.
struct FrameData {
  RvaRange code;
  uint32_t locals_size = 0;
  uint32_t parameters_size = 0;
  uint32_t saved_registers_size = 0;
  uint32_t prolog_size = 0;
  bool uses_frame_pointer = false;  // known only where there is no program
  std::string program;              // in postfix, such as "$T0 .raSearch = $eip $T0 ^ = $esp $T0 4 + ="
  friend bool operator==(const FrameData&, const FrameData&) = default;
};

}  // namespace etwlens::symbols
