#include "decoder/pe/dynamic_relocations.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"

namespace etwlens::pe {
namespace {

constexpr std::string_view kDynamicTable = "The image's dynamic relocation table";
constexpr size_t kOldTableAddressOffset = 0xC0;
constexpr uint32_t kBlockHeaderSize = 8;
constexpr unsigned kPageOffsetBits = 12;
// A driver has about one site, of two or four bytes here, for each 200 bytes of its file.
constexpr uint32_t kMaxDynamicTableBytes = 8 << 20;

// From the table's start to the end of its section.
Bytes find_dynamic_table(const PeFile& image) {
  Bytes config = image.directory(kLoadConfigDirectory);
  if (image.machine() != kMachineX64 || config.size() < sizeof(uint32_t)) return {};
  config = config.first(std::min<size_t>(config.size(), load<uint32_t>(config.data())));
  if (config.size() >= kDynamicTableLocationOffset + sizeof(uint32_t) + sizeof(uint16_t)) {
    ByteCursor location(config.subspan(kDynamicTableLocationOffset), kDynamicTable);
    const uint32_t offset = location.u32();
    const size_t number = location.u16();
    if (number == 0) return {};
    ByteCursor section(number <= image.sections().size() ? image.sections()[number - 1].bytes : Bytes(), kDynamicTable);
    section.skip(offset);
    return section.rest();
  }
  if (config.size() < kOldTableAddressOffset + sizeof(uint64_t)) return {};
  const uint64_t rva = load<uint64_t>(&config[kOldTableAddressOffset]) - image.preferred_base();
  return rva < image.size_of_image() ? image.at_rva(static_cast<uint32_t>(rva)) : Bytes();
}

// Calls `visit` with the RVA of each record, and with its bits above the page offset.
template <typename Record, typename Visit>
void visit_records(Bytes blocks, const Visit& visit) {
  for (ByteCursor cursor(blocks, kDynamicTable); !cursor.at_end();) {
    const uint32_t page = cursor.u32();
    ByteCursor records(cursor.take(uint64_t{cursor.u32()} - kBlockHeaderSize), kDynamicTable);
    while (!records.at_end()) {
      const bool is_first = records.offset() == 0;
      const uint32_t record = records.read<Record>();
      const uint32_t offset = record % (1U << kPageOffsetBits);
      const bool is_filler = offset == 0 && !is_first;
      if (!is_filler) visit(page + offset, record >> kPageOffsetBits);
    }
  }
}

// The diagrams that choose among the candidates follow the list. Without the processor's features they are of no use.
void add_override_sites(Bytes data, std::vector<DynamicSite>& sites) {
  ByteCursor entry(data, kDynamicTable);
  for (ByteCursor list(entry.take(entry.u32()), kDynamicTable); !list.at_end();) {
    const uint32_t original = list.u32();
    list.skip(sizeof(uint32_t));
    const uint32_t candidates_size = list.u32();
    const uint32_t blocks_size = list.u32();
    list.skip(candidates_size);
    visit_records<uint16_t>(list.take(blocks_size), [&](uint32_t rva, uint32_t type) {
      if (type == kRelativeOperandType) sites.push_back({rva, SiteKind::kOverride, false, original});
    });
  }
}

void add_sites(SiteKind kind, Bytes data, std::vector<DynamicSite>& sites) {
  const auto add_branch = [&](uint32_t rva, uint32_t bits) { sites.push_back({rva, kind, bits % 2 != 0, bits / 2}); };
  const auto add_switch = [&](uint32_t rva, uint32_t bits) { sites.push_back({rva, kind, false, bits}); };
  switch (kind) {
    case SiteKind::kImport: return visit_records<uint32_t>(data, add_branch);
    case SiteKind::kIndirect: return visit_records<uint16_t>(data, add_branch);
    case SiteKind::kSwitch: return visit_records<uint16_t>(data, add_switch);
    case SiteKind::kOverride: return add_override_sites(data, sites);
  }
}

}  // namespace

std::vector<DynamicSite> read_dynamic_sites(const PeFile& image) {
  ByteCursor table(find_dynamic_table(image), kDynamicTable);
  if (table.at_end() || table.u32() != kDynamicTableVersion) return {};
  const uint32_t size = table.u32();
  if (size > kMaxDynamicTableBytes) {
    throw Error(ErrorCode::kUnreadable, fmt::format("{} has over {} MiB.", kDynamicTable, kMaxDynamicTableBytes >> 20),
                "Use the file as it lies on the traced machine's disk.");
  }
  std::vector<DynamicSite> sites;
  for (ByteCursor entries(table.take(size), kDynamicTable); !entries.at_end();) {
    const uint64_t symbol = entries.u64();
    const Bytes data = entries.take(entries.u32());
    // Larger symbols are addresses of the kernel's constants.
    if (symbol <= static_cast<uint64_t>(SiteKind::kOverride)) add_sites(static_cast<SiteKind>(symbol), data, sites);
  }
  std::ranges::stable_sort(sites, {}, &DynamicSite::rva);
  sites.erase(std::ranges::unique(sites, {}, &DynamicSite::rva).begin(), sites.end());
  return sites;
}

}  // namespace etwlens::pe
