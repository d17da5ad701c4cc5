#include "decoder/pdb/address_map.h"

#include "decoder/pe/layout.h"
#include "decoder/symbols/sorted.h"

namespace etwlens::pdb {
namespace {

// No image is this large. Tools map code that they removed to here, or to 0.
constexpr uint64_t kFirstImpossibleRva = 0x8000'0000;

std::vector<OmapEntry> read_omap(const Stream& stream) {
  std::vector<OmapEntry> entries = stream.array<OmapEntry>(0, stream.size());
  if (!std::ranges::is_sorted(entries, {}, &OmapEntry::from)) damaged("its table of moved code is out of order");
  return entries;
}

std::optional<uint32_t> possible_rva(uint64_t rva) {
  return rva < kFirstImpossibleRva ? std::optional(static_cast<uint32_t>(rva)) : std::nullopt;
}

std::optional<uint32_t> through_omap(const std::vector<OmapEntry>& omap, uint32_t rva) {
  if (omap.empty()) return rva;
  const OmapEntry* entry = symbols::last_at_or_before(omap, rva, &OmapEntry::from);
  if (entry == nullptr || entry->to == 0) return std::nullopt;
  return possible_rva(uint64_t{entry->to} + (rva - entry->from));
}

}  // namespace

AddressMap::AddressMap(const Dbi& dbi)
    : to_linked_(read_omap(dbi.debug_stream(DebugStream::kToLinked))),
      to_image_(read_omap(dbi.debug_stream(DebugStream::kToImage))) {
  if (to_linked_.empty() != to_image_.empty()) damaged("one of its two tables of moved code is missing");
  Stream sections = dbi.debug_stream(DebugStream::kLinkedSections);
  if (sections.size() == 0 || to_image_.empty()) sections = dbi.debug_stream(DebugStream::kSections);
  for (const pe::SectionHeader& section : sections.array<pe::SectionHeader>(0, sections.size())) {
    section_rvas_.push_back(section.rva);
  }
}

std::optional<uint32_t> AddressMap::rva_of(uint16_t section, uint32_t offset) const {
  if (section == 0 || section > section_rvas_.size()) return std::nullopt;
  return possible_rva(uint64_t{section_rvas_[section - 1]} + offset);
}

std::optional<uint32_t> AddressMap::to_linked(uint32_t image_rva) const {
  return through_omap(to_linked_, image_rva);
}

std::optional<uint32_t> AddressMap::to_image(uint32_t linked_rva) const {
  return through_omap(to_image_, linked_rva);
}

std::vector<RvaRange> AddressMap::to_image(RvaRange linked) const {
  if (to_image_.empty()) return {linked};
  std::vector<RvaRange> ranges;
  const uint64_t end = std::min(linked.end(), kFirstImpossibleRva);
  for (uint32_t from = linked.rva; from < end;) {
    const auto next = std::ranges::upper_bound(to_image_, from, {}, &OmapEntry::from);
    const auto until = static_cast<uint32_t>(next == to_image_.end() ? end : std::min<uint64_t>(next->from, end));
    if (const std::optional<uint32_t> rva = to_image(from)) ranges.push_back({*rva, until - from});
    from = until;
  }
  return symbols::merged(std::move(ranges));
}

RvaRange AddressMap::image_piece(RvaRange linked, uint32_t image_rva) const {
  for (const RvaRange& range : to_image(linked)) {
    if (range.contains(image_rva)) return range;
  }
  // The tool added or lengthened this instruction.
  return {image_rva, 1};
}

}  // namespace etwlens::pdb
