#include "storage/queries/cpu/disassembly.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/cpu/function_code.h"
#include "decoder/symbols/module_symbols.h"

namespace etwlens::storage {
namespace {

// The byte that tells which instruction a place is about.
uint64_t counted_offset(const CpuPlace& place) {
  return place.offset() - (place.address_kind == AddressKind::kReturn ? 1 : 0);
}

std::vector<symbols::RvaRange> function_ranges(Symbolizer& symbolizer, const CpuPlace& place, const Frame& frame,
                                               const pe::PeFile* image) {
  std::vector<symbols::RvaRange> ranges;
  const std::shared_ptr<const symbols::ModuleSymbols> known = symbolizer.module_symbols(*place.module);
  if (known && !frame.function.empty()) ranges = known->ranges_of(frame.function);
  const auto rva = static_cast<uint32_t>(counted_offset(place));
  if (std::ranges::none_of(ranges, [rva](symbols::RvaRange range) { return range.contains(rva); })) {
    ranges = {cpu::code_around(image, static_cast<uint32_t>(place.offset()), rva)};
  }
  uint64_t size = 0;
  for (const symbols::RvaRange& range : ranges) size += range.size;
  if (size > kMaxDisassembledBytes) {
    throw Error(ErrorCode::kTooLarge,
                fmt::format("{} has more than {} bytes of code.", frame.qualified_function(), kMaxDisassembledBytes),
                "List its sampled instructions with the trace's /cpu/top?group=instruction.");
  }
  return ranges;
}

// The places of one image that lie in the ranges, with their labels.
std::vector<std::pair<cpu::Label, CpuPlace>> places_within(CpuView& view, uint32_t image,
                                                           std::span<const symbols::RvaRange> ranges) {
  std::vector<std::pair<cpu::Label, CpuPlace>> found;
  for (cpu::Label label = 0; label < view.profile().label_count; ++label) {
    const CpuPlace& place = view.place(label);
    if (place.image != image || place.offset() > UINT32_MAX) continue;
    const auto rva = static_cast<uint32_t>(counted_offset(place));
    if (std::ranges::any_of(ranges, [rva](symbols::RvaRange range) { return range.contains(rva); })) {
      found.emplace_back(label, place);
    }
  }
  return found;
}

std::vector<SampledInstruction> weigh_instructions(CpuView& view, const CpuPlace& chosen, const pe::PeFile* image,
                                                   std::span<const symbols::RvaRange> ranges) {
  const std::vector<std::pair<cpu::Label, CpuPlace>> places = places_within(view, chosen.image, ranges);
  std::vector<uint32_t> starts;
  starts.reserve(places.size());
  for (const auto& [label, place] : places) starts.push_back(static_cast<uint32_t>(place.offset()));
  std::ranges::sort(starts);
  starts.erase(std::ranges::unique(starts).begin(), starts.end());

  std::vector<SampledInstruction> rows;
  if (image != nullptr) {
    for (cpu::CodeLine& line : cpu::list_code(*image, chosen.module->base, ranges, starts)) {
      rows.push_back({line.rva, ByteBuffer(line.bytes.begin(), line.bytes.end()), std::move(line.text)});
    }
  } else {
    for (const uint32_t rva : starts) rows.push_back({rva});
  }

  // All other code becomes one last label, which keeps its share of `self` from the rows.
  const auto elsewhere = static_cast<cpu::Label>(rows.size());
  std::vector<cpu::Label> row_of_label(view.profile().label_count, elsewhere);
  for (const auto& [label, place] : places) {
    const uint64_t offset = image != nullptr ? counted_offset(place) : place.offset();
    const auto later = std::ranges::upper_bound(rows, offset, {}, [](const auto& row) { return uint64_t{row.rva}; });
    if (later != rows.begin()) row_of_label[label] = static_cast<cpu::Label>(later - rows.begin() - 1);
  }
  cpu::relabel(view.profile(), row_of_label, rows.size() + 1, cpu::Repeats::kKeep);
  for (const cpu::Tally& tally : cpu::tally(view.profile())) {
    if (tally.label == elsewhere) continue;
    rows[tally.label].self = tally.self;
    rows[tally.label].total = tally.total;
  }
  return rows;
}

}  // namespace

CpuDisassembly disassemble_cpu_function(TraceReader& reader, const CpuQuery& query, std::string_view function) {
  CpuView view(reader, query, CpuGroup::kInstruction);
  const cpu::Label label = view.find(function);
  const CpuPlace place = view.place(label);
  if (place.module == nullptr || place.offset() > UINT32_MAX) {
    throw Error(ErrorCode::kConflict,
                fmt::format("{} lies in no image, so the trace does not have its code.", function),
                "Code that was compiled at run time can be listed only with /cpu/top?group=instruction.");
  }
  const Frame frame = view.describe(label).frame.value();
  CpuDisassembly listing{frame.qualified_function(), place.module, view.summary()};

  const std::shared_ptr<const ByteBuffer> file = reader.symbols().image(*place.module);
  const std::optional<pe::PeFile> image = file ? std::optional(pe::PeFile(*file)) : std::nullopt;
  if (!image) listing.missing_image = reader.symbols().image_status(*place.module);
  const pe::PeFile* const code = image ? &*image : nullptr;
  listing.instructions = weigh_instructions(view, place, code, function_ranges(reader.symbols(), place, frame, code));
  return listing;
}

}  // namespace etwlens::storage
