#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "decoder/redaction/private_names.h"

namespace etwlens::redaction {

// Of each kind. Further values share the number 0.
constexpr size_t kMaxStandIns = 500'000;

// Numbers private values in the order in which they come. Equal values stay equal, so that a file or a connection can
// still be followed, and nothing else of them is left.
class StandIns {
 public:
  // `names` must outlive it.
  explicit StandIns(const PrivateNames& names) : names_(names) {}

  // "redacted-7"
  std::string text(std::string_view original);
  // A program keeps its name, and its folder if that is one of Windows or under Program Files.
  std::string program_path(std::string_view path);
  // The same for a program. Any other file keeps only its volume and a well-known extension.
  std::string file_path(std::string_view path);

  // These overwrite. Addresses come from 240.0.0.0/4 and 2001:db8::/32, which no real machine has. Loopback and
  // unspecified addresses stay, and so do the SIDs that every machine has.
  void ip_address(MutableBytes address);
  void sid(MutableBytes bytes);

 private:
  using Numbers = std::unordered_map<size_t, uint32_t>;  // by hash

  static uint32_t number_of(std::string_view value, Numbers& numbers);

  const PrivateNames& names_;
  Numbers texts_;
  Numbers addresses_;
  Numbers sids_;
};

// Whether an address of 4 or 16 bytes is loopback or unspecified.
bool is_local_address(Bytes address);

}  // namespace etwlens::redaction
