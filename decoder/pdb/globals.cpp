#include "decoder/pdb/globals.h"

#include <algorithm>
#include <limits>

#include "decoder/pdb/records.h"

namespace etwlens::pdb {
namespace {

std::optional<GlobalSymbol> read_global(const Record& record, const AddressMap& addresses) {
  using Kind = GlobalSymbol::Kind;
  const SymbolKind kind = record.symbol();
  const bool is_procedure = kind == SymbolKind::kProcedureReference || kind == SymbolKind::kLocalProcedureReference;
  const bool is_data = kind == SymbolKind::kGlobalData || kind == SymbolKind::kLocalData;
  if (!is_procedure && !is_data && kind != SymbolKind::kPublic) return std::nullopt;

  ByteCursor cursor = record.cursor();
  cursor.skip(sizeof(uint32_t));  // a checksum, a type or flags
  const uint32_t offset = cursor.u32();
  const uint16_t container = cursor.u16();  // a module or a section; both count from 1
  const std::string_view name = read_name(cursor);
  if (is_procedure)
    return GlobalSymbol{.kind = Kind::kProcedure, .name = name, .module = container - 1U, .record = offset};
  const std::optional<uint32_t> rva = addresses.rva_of(container, offset);
  if (!rva) return std::nullopt;
  return GlobalSymbol{is_data ? Kind::kData : Kind::kPublic, name, *rva};
}

}  // namespace

Globals::Globals(const Msf& msf, const DbiHeader& dbi, const AddressMap& addresses)
    : records_(msf.stream(dbi.records_stream)),
      publics_(msf.stream(dbi.publics_stream)),
      globals_(msf.stream(dbi.globals_stream)),
      addresses_(addresses) {}

// Incremental linking leaves outdated records behind, so only those that an index lists are read.
std::vector<uint32_t> Globals::public_records() const {
  if (publics_.size() == 0) return {};
  const auto header = publics_.value<PublicsHeader>(0);
  std::vector<uint32_t> offsets =
      publics_.array<uint32_t>(uint64_t{sizeof(PublicsHeader)} + header.hash_size, header.address_map_size);
  // The jumps of incremental linking are listed too, with offsets past the records.
  std::erase_if(offsets, [this](uint32_t offset) { return offset >= records_.size(); });
  std::ranges::sort(offsets);
  return offsets;
}

std::vector<Globals::Place> Globals::read_places() const {
  std::vector<Place> places;
  RecordReader reader(records_, RecordReader::kForMany);
  for (const uint32_t offset : public_records()) {
    if (const auto symbol = read_global(reader.at(offset), addresses_)) places.push_back({symbol->rva, offset});
  }
  std::ranges::stable_sort(places, {}, &Place::rva);
  return places;
}

std::optional<PublicSymbol> Globals::public_at(uint32_t rva) const {
  const std::vector<Place>& places = places_.get([this] { return read_places(); });
  const auto next = std::ranges::upper_bound(places, rva, {}, &Place::rva);
  if (next == places.begin()) return std::nullopt;
  const Place& place = *std::ranges::lower_bound(places, std::prev(next)->rva, {}, &Place::rva);
  RecordReader reader(records_, RecordReader::kForOne);
  const std::optional<GlobalSymbol> symbol = read_global(reader.at(place.record), addresses_);
  if (!symbol) return std::nullopt;
  const uint32_t end = next != places.end() ? next->rva : std::numeric_limits<uint32_t>::max();
  return PublicSymbol{std::string(symbol->name), {place.rva, end - place.rva}};
}

void Globals::visit_publics(const Visit& visit) const {
  visit_records(public_records(), visit);
}

void Globals::visit_data_and_procedures(const Visit& visit) const {
  if (globals_.size() == 0) return;
  const uint32_t size = globals_.value<SymbolHashHeader>(0).entries_size;
  std::vector<uint32_t> offsets;
  for (const SymbolHashEntry& entry : globals_.array<SymbolHashEntry>(sizeof(SymbolHashHeader), size)) {
    offsets.push_back(entry.offset_plus_one - 1);
  }
  std::ranges::sort(offsets);
  visit_records(offsets, visit);
}

void Globals::visit_records(const std::vector<uint32_t>& offsets, const Visit& visit) const {
  RecordReader reader(records_, RecordReader::kForMany);
  uint64_t unread = 0;
  for (const uint32_t offset : offsets) {
    if (offset < unread) continue;  // so that no byte is read twice, whatever the index says
    const Record record = reader.at(offset);
    unread = offset + record.size();
    if (const auto symbol = read_global(record, addresses_)) visit(*symbol);
  }
}

}  // namespace etwlens::pdb
