#pragma once

#include <cstdint>
#include <string>

namespace etwlens::storage {

// One build of an image or a PDB, as a symbol store knows it.
struct SymbolFile {
  enum class Kind : uint8_t { kImage, kPdb };

  Kind kind = Kind::kImage;
  std::string name;  // "tcpip.pdb"; it comes from a trace, and so may be any text
  std::string key;   // empty if the trace does not tell it
};

// How the search for one stands.
struct SymbolFileStatus {
  enum class State : uint8_t {
    kFound,
    kFetching,
    kNotFetched,  // not on this machine, and no server has been asked yet
    kMissing,
    kRefused,      // what was found is of another build, or damaged
    kUnreachable,  // a server or a share did not answer
    kNoKey,
  };

  SymbolFile file;
  State state = State::kMissing;
  std::string source;  // where it was found, for people
  std::string detail;  // unless it was found: two sentences for a user, as in an Error
  std::string remedy;
};

}  // namespace etwlens::storage
