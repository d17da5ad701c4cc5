#include "decoder/pdb/dbi.h"

#include <algorithm>

#include "decoder/pdb/records.h"

namespace etwlens::pdb {

Dbi::Dbi(const Msf& msf) : msf_(msf), stream_(msf.stream(kDbiStream)), header_(stream_.value<DbiHeader>(0)) {
  if (header_.mark != kNewFormatMark) damaged("its list of modules has an unknown form");
  const uint64_t offset = uint64_t{sizeof(DbiHeader)} + header_.modules_size + header_.contributions_size +
                          header_.section_map_size + header_.files_size + header_.type_servers_size +
                          header_.edit_names_size;
  debug_streams_ = stream_.array<uint16_t>(offset, header_.debug_streams_size);
}

Stream Dbi::debug_stream(DebugStream which) const {
  const auto slot = static_cast<size_t>(which);
  return msf_.stream(slot < debug_streams_.size() ? debug_streams_[slot] : kNoStream);
}

std::vector<ModuleEntry> Dbi::read_modules() const {
  const ByteBuffer table = stream_.part(sizeof(DbiHeader), header_.modules_size);
  std::vector<ModuleEntry> modules;
  for (ByteCursor cursor(table, kPdbSubject); cursor.remaining() >= sizeof(ModuleHeader);) {
    modules.push_back({cursor.read<ModuleHeader>(), std::string(read_name(cursor))});
    read_name(cursor);  // its library
    cursor.seek(std::min(align_up(cursor.offset(), sizeof(uint32_t)), table.size()));
  }
  return modules;
}

std::vector<ContributionRecord> Dbi::read_contributions() const {
  if (header_.contributions_size < sizeof(uint32_t)) return {};
  const uint64_t start = uint64_t{sizeof(DbiHeader)} + header_.modules_size;
  const uint64_t offset = start + sizeof(uint32_t);
  const uint64_t size = header_.contributions_size - sizeof(uint32_t);
  if (stream_.value<uint32_t>(start) == kContributionsVersion1) return stream_.array<ContributionRecord>(offset, size);

  struct Version2 {
    ContributionRecord record;
    uint32_t object_section;
  };
  const std::vector<Version2> longer = stream_.array<Version2>(offset, size);
  std::vector<ContributionRecord> records(longer.size());
  std::ranges::transform(longer, records.begin(), &Version2::record);
  return records;
}

}  // namespace etwlens::pdb
