#pragma once

#include <functional>

#include "decoder/pdb/address_map.h"
#include "decoder/pdb/lazy.h"

namespace etwlens::pdb {

struct PublicSymbol {
  std::string name;  // mangled
  RvaRange range;    // up to the next one
};

// A name and what it stands for. The name is valid only during the visit.
struct GlobalSymbol {
  enum class Kind { kPublic, kData, kProcedure };

  Kind kind = Kind::kPublic;
  std::string_view name;
  uint32_t rva = 0;     // unless it is a procedure
  uint32_t module = 0;  // if it is: where its record is
  uint32_t record = 0;
};

// The symbols that belong to no module. Their names stay in the file. Any thread may use it.
class Globals {
 public:
  using Visit = std::function<void(const GlobalSymbol&)>;

  Globals(const Msf& msf, const DbiHeader& dbi, const AddressMap& addresses);

  // The nearest at or before the address. These three throw Error(kUnreadable).
  std::optional<PublicSymbol> public_at(uint32_t rva) const;
  void visit_publics(const Visit& visit) const;
  void visit_data_and_procedures(const Visit& visit) const;

 private:
  struct Place {
    uint32_t rva;
    uint32_t record;
  };

  std::vector<uint32_t> public_records() const;
  std::vector<Place> read_places() const;
  void visit_records(const std::vector<uint32_t>& offsets, const Visit& visit) const;

  Stream records_;
  Stream publics_;
  Stream globals_;
  const AddressMap& addresses_;
  Lazy<std::vector<Place>> places_;
};

}  // namespace etwlens::pdb
