#include "decoder/symbols/module_symbols.h"

#include "decoder/pdb/identity.h"
#include "decoder/symbols/image_symbols.h"
#include "decoder/symbols/pdb_symbols.h"
#include "decoder/symbols/sorted.h"

namespace etwlens::symbols {
namespace {

// What the lookup gives, or an empty answer if there is no PDB or it is damaged there.
template <typename Lookup>
auto ask_pdb(const std::unique_ptr<const PdbSymbols>& pdb, const Lookup& lookup) -> decltype(lookup()) {
  if (!pdb) return {};
  try {
    return lookup();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

ModuleSymbols::ModuleSymbols(std::shared_ptr<const ByteSource> pdb, const pe::PeFile* image) {
  if (pdb) {
    pdb::read_identity(*pdb);  // which refuses other formats by name
    pdb_ = std::make_unique<const PdbSymbols>(std::move(pdb));
  }
  if (image != nullptr) image_ = std::make_unique<const ImageSymbols>(*image);
}

ModuleSymbols::ModuleSymbols(ModuleSymbols&&) noexcept = default;
ModuleSymbols& ModuleSymbols::operator=(ModuleSymbols&&) noexcept = default;
ModuleSymbols::~ModuleSymbols() = default;

size_t ModuleSymbols::memory_bytes() const {
  return (pdb_ ? pdb_->memory_bytes() : 0) + (image_ ? image_->memory_bytes() : 0);
}

std::optional<Function> ModuleSymbols::function_at(uint32_t rva) const {
  if (auto function = ask_pdb(pdb_, [&] { return pdb_->procedure_at(rva); })) return function;
  if (auto function = ask_pdb(pdb_, [&] { return public_at(rva); })) return function;
  return image_ ? image_->export_at(rva) : std::nullopt;
}

std::optional<Function> ModuleSymbols::public_at(uint32_t rva) const {
  std::optional<Function> nearest = pdb_->public_at(rva);
  const pe::FunctionPiece* piece = image_ ? image_->piece_at(rva) : nullptr;
  if (piece == nullptr || (nearest && std::max(nearest->rva, nearest->piece.rva) >= piece->begin)) return nearest;
  // The unwind data shows that this is other code: a static function, or a piece split off from somewhere else.
  std::optional<Function> owner = pdb_->public_at(piece->entry);
  if (!owner || owner->rva != piece->entry) return std::nullopt;
  owner->piece = {piece->begin, piece->end - piece->begin};
  return owner;
}

std::optional<Location> ModuleSymbols::locate(uint32_t rva) const {
  std::optional<Function> function = function_at(rva);
  if (!function) return std::nullopt;
  return Location{std::move(*function), ask_pdb(pdb_, [&] { return pdb_->line_at(rva); }),
                  ask_pdb(pdb_, [&] { return pdb_->inlined_at(rva); })};
}

std::vector<RvaRange> ModuleSymbols::ranges_of(std::string_view function) const {
  std::vector<RvaRange> ranges = ask_pdb(pdb_, [&] { return pdb_->ranges_of(function); });
  if (image_ && ranges.empty()) ranges = image_->ranges_of(function);
  return merged(image_ ? image_->with_split_off_code(ranges) : ranges);
}

std::optional<uint32_t> ModuleSymbols::data_rva(std::string_view name) const {
  if (const auto rva = ask_pdb(pdb_, [&] { return pdb_->data_rva(name); })) return rva;
  return image_ ? image_->rva_of(name) : std::nullopt;
}

std::optional<Type> ModuleSymbols::type(std::string_view name) const {
  return ask_pdb(pdb_, [&] { return pdb_->types().type(name); });
}

std::optional<Field> ModuleSymbols::field(std::string_view type_name, std::string_view path) const {
  return ask_pdb(pdb_, [&] { return pdb_->types().field(type_name, path); });
}

std::optional<FrameData> ModuleSymbols::frame_data(uint32_t rva) const {
  return ask_pdb(pdb_, [&] { return pdb_->frame_data(rva); });
}

}  // namespace etwlens::symbols
