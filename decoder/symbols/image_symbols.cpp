#include "decoder/symbols/image_symbols.h"

#include <Zydis/Zydis.h>
#include <fmt/core.h>

#include "decoder/symbols/demangle.h"
#include "decoder/symbols/name_search.h"
#include "decoder/symbols/sorted.h"

namespace etwlens::symbols {
namespace {

constexpr size_t kMaxUnboundedFunctionBytes = 16 << 10;

// Where the function that starts `code` ends: at the first return or jump that no earlier branch leads past.
uint32_t measure_function(Bytes code, bool is_64_bit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                   is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  ZydisDecodedInstruction decoded;
  uint32_t end = 0;
  uint64_t furthest = 0;
  while (end < code.size() &&
         ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[end], code.size() - end, &decoded))) {
    end += decoded.length;
    // An unconditional jump may be a tail call, so only conditional ones count.
    if (decoded.meta.category == ZYDIS_CATEGORY_COND_BR) {
      const uint64_t target = end + decoded.raw.imm[0].value.u;
      if (target < code.size()) furthest = std::max(furthest, target);
    }
    const ZydisMnemonic mnemonic = decoded.mnemonic;
    const bool leaves = mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_JMP ||
                        mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2;
    const bool is_padding = mnemonic == ZYDIS_MNEMONIC_INT3 && end < code.size() && code[end] == decoded.opcode;
    if (is_padding || (leaves && end > furthest)) break;
  }
  return end;
}

std::string export_name(const pe::Export& source) {
  return source.name.empty() ? fmt::format("Ordinal{}", source.ordinal) : demangle(source.name);
}

}  // namespace

ImageSymbols::ImageSymbols(const pe::PeFile& image) : exports_(image), pieces_(pe::read_function_table(image)) {
  for (const pe::Export& source : exports_.all()) {
    if (source.forwarder.empty() && image.is_executable(source.rva)) bodies_.push_back({{source.rva, 1}, &source});
  }
  // Of several names for one address, the first in the alphabet is shown: NtClose rather than ZwClose.
  std::ranges::stable_sort(bodies_, {}, [](const Body& body) {
    return std::pair(body.source->name.empty(), std::string_view(body.source->name));
  });
  sort_by_range(bodies_);
  for (size_t index = 0; index < bodies_.size(); ++index) {
    const uint32_t next = index + 1 < bodies_.size() ? bodies_[index + 1].range.rva : image.size_of_image();
    bodies_[index].range.size = std::max(body_size(image, bodies_[index].range.rva, next), 1U);
  }
}

uint32_t ImageSymbols::body_size(const pe::PeFile& image, uint32_t rva, uint32_t limit) const {
  if (const pe::FunctionPiece* piece = piece_at(rva)) return std::min(piece->end, limit) - rva;
  if (image.machine() != pe::kMachineX64 && image.machine() != pe::kMachineX86) return 0;
  const auto next_piece = std::ranges::upper_bound(pieces_, rva, {}, &pe::FunctionPiece::begin);
  if (next_piece != pieces_.end()) limit = std::min(limit, next_piece->begin);
  const Bytes code = image.at_rva(rva);
  return measure_function(code.first(std::min<size_t>({code.size(), limit - rva, kMaxUnboundedFunctionBytes})),
                          image.is_64_bit());
}

size_t ImageSymbols::memory_bytes() const {
  size_t bytes = pieces_.size() * sizeof(pe::FunctionPiece) + bodies_.size() * sizeof(Body);
  for (const pe::Export& source : exports_.all()) bytes += sizeof(source) + source.name.size();
  return bytes;
}

const pe::FunctionPiece* ImageSymbols::piece_at(uint32_t rva) const {
  const pe::FunctionPiece* piece = last_at_or_before(pieces_, rva, &pe::FunctionPiece::begin);
  return piece != nullptr && rva < piece->end ? piece : nullptr;
}

std::optional<Function> ImageSymbols::export_at(uint32_t rva) const {
  if (const Body* body = find_by_range(bodies_, rva)) {
    return Function{export_name(*body->source), body->range.rva, body->range, Origin::kExport};
  }
  const pe::FunctionPiece* piece = piece_at(rva);
  const Body* owner = piece != nullptr ? find_by_range(bodies_, piece->entry) : nullptr;
  if (owner == nullptr || owner->range.rva != piece->entry) return std::nullopt;
  return Function{
      export_name(*owner->source), piece->entry, {piece->begin, piece->end - piece->begin}, Origin::kExport};
}

std::vector<RvaRange> ImageSymbols::ranges_of(std::string_view function) const {
  NameSearch<RvaRange> search(function);
  for (const pe::Export& source : exports_.all()) {
    const Body* body = find_by_range(bodies_, source.rva);
    if (body != nullptr) search.offer(source.name == function ? source.name : export_name(source), body->range);
  }
  std::vector<RvaRange> ranges = search.found();
  std::ranges::sort(ranges, {}, &RvaRange::rva);
  return ranges;
}

std::optional<uint32_t> ImageSymbols::rva_of(std::string_view name) const {
  const pe::Export* found = exports_.find(name);
  return found != nullptr && found->forwarder.empty() ? std::optional(found->rva) : std::nullopt;
}

std::vector<RvaRange> ImageSymbols::with_split_off_code(const std::vector<RvaRange>& ranges) const {
  std::vector<RvaRange> all = ranges;
  for (const pe::FunctionPiece& piece : pieces_) {
    if (piece.begin != piece.entry && std::ranges::binary_search(ranges, piece.entry, {}, &RvaRange::rva)) {
      all.push_back({piece.begin, piece.end - piece.begin});
    }
  }
  return all;
}

}  // namespace etwlens::symbols
