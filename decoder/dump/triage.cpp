#include <algorithm>

#include "decoder/dump/kernel_parts.h"
#include "decoder/dump/reading.h"

namespace etwlens::dump {
namespace {

void read_drivers(Dump& dump, const TriageHeader& header) {
  const Table entries(dump, {"drivers", triage_driver::kSize, kMaxModules}, header.drivers, header.driver_count);
  dump.modules.reserve(entries.size());
  for (size_t index = 0; index < entries.size(); ++index) {
    const Bytes entry = entries[index];
    const uint64_t name = field_at<uint32_t>(entry, triage_driver::kName);
    const uint64_t name_bytes = value_in<uint32_t>(*dump.file, name).value_or(0) * uint64_t{sizeof(char16_t)};
    const ByteBuffer path = dump.file->read(name + sizeof(uint32_t), std::min<uint64_t>(name_bytes, kMaxPathBytes));
    Module module{.base = field_at<uint64_t>(entry, triage_driver::kBase),
                  .size = field_at<uint32_t>(entry, triage_driver::kImageSize),
                  .time_stamp = field_at<uint32_t>(entry, triage_driver::kTimeStamp),
                  .checksum = field_at<uint32_t>(entry, triage_driver::kChecksum),
                  .path = ByteCursor(path, "A driver's name").utf16_string()};
    note_pdb_from_image(module, *dump.memory);
    dump.modules.push_back(std::move(module));
  }
}

std::vector<Extent> read_blocks(Dump& dump, const TriageHeader& header) {
  const Table entries(dump, {"blocks of memory", sizeof(TriageBlock), kMaxMemoryRanges}, header.blocks,
                      header.block_count);
  std::vector<Extent> extents = {{header.stack_address, header.stack_size, header.stack},
                                 {dump.roots.debugger_block, header.debugger_block_size, header.debugger_block}};
  for (size_t index = 0; index < entries.size(); ++index) {
    const auto block = field_at<TriageBlock>(entries[index], 0);
    extents.push_back({block.address, block.size, block.offset});
  }
  return extents;
}

// The crashed processor, its thread and its process are copied without their addresses, which each tells of the next.
void place_copies(Dump& dump, const TriageHeader& header, std::vector<Extent>& extents) {
  const ByteSource& file = *dump.file;
  const ByteBuffer block = file.read(header.debugger_block, debugger_block::kSize);
  if (block.size() < debugger_block::kSize || header.prcb == 0 ||
      field_at<uint32_t>(block, debugger_block::kTag) != debugger_block::kMagic) {
    return;
  }
  const auto told = [&block](size_t field) -> uint64_t { return field_at<uint16_t>(block, field); };
  const auto place = [&](std::optional<uint64_t> address, size_t size_field, uint32_t offset) {
    if (address && offset != 0) extents.push_back({*address, told(size_field), offset});
  };
  const auto cpu = value_in<uint32_t>(file, header.prcb + told(debugger_block::kPrcbNumber));
  const auto thread = value_in<uint64_t>(file, header.prcb + told(debugger_block::kPrcbCurrentThread));
  if (!cpu || !thread) return;
  dump.roots.crashed_cpu = cpu;
  dump.roots.crashed_thread = *thread;
  const uint64_t prcb_pointer = field_at<uint64_t>(block, debugger_block::kProcessorBlock) + *cpu * sizeof(uint64_t);
  place(ListedMemory(file, extents).value<uint64_t>(prcb_pointer), debugger_block::kPrcbSize, header.prcb);
  place(thread, debugger_block::kThreadSize, header.thread);
  place(value_in<uint64_t>(file, header.thread + told(debugger_block::kThreadProcess)), debugger_block::kProcessSize,
        header.process);
}

}  // namespace

uint64_t read_triage(Dump& dump) {
  const auto header = value_in<TriageHeader>(*dump.file, kernel_header::kSize);
  const ByteBuffer end_mark = header ? dump.file->read(header->end_mark, TriageHeader::kEndMark.size()) : ByteBuffer();
  if (as_text(end_mark) != TriageHeader::kEndMark) {
    dump.warnings.emplace_back("The dump lacks its end mark: it is cut off, or Windows could not finish it.");
  }
  if (!header) {
    dump.memory = listed_memory(dump, {});
    return dump.file->size();
  }
  std::vector<Extent> extents = read_blocks(dump, *header);
  place_copies(dump, *header, extents);
  dump.memory = listed_memory(dump, std::move(extents));
  read_drivers(dump, *header);
  return header->size;
}

}  // namespace etwlens::dump
