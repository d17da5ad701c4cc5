#include "decoder/writers/kernel_dump_writer.h"

#include "decoder/dump/paging.h"
#include "decoder/writers/dump_records.h"
#include "decoder/writers/kernel_memory.h"
#include "decoder/writers/logger_buffers.h"

namespace etwlens::writers {
namespace {

namespace kernel_header = dump::kernel_header;
namespace page_table = dump::page_table;

constexpr uint64_t kRootFrame = 0x1AD;
constexpr uint64_t kFirstFrame = 0x400;
constexpr uint64_t kBlankFrame = 0x4'0000;
constexpr uint64_t kBlankAddress = 0xFFFF'D000'0000'0000;
constexpr unsigned kLargePageShift = page_table::kPageShift + page_table::kLevelBits;
constexpr size_t kSelfMapIndex = 0x1ED;

// Pages by frame number, with the tables that map them.
class PhysicalPages {
 public:
  PhysicalPages(const KernelMemory& memory, uint64_t blank_pages) : blank_pages_(blank_pages) {
    frames_[kRootFrame].resize(dump::kPageSize);
    set_entry(kRootFrame, kSelfMapIndex, kRootFrame << page_table::kPageShift | page_table::kPresent);
    // Backwards, so that neighbours in virtual memory are not so here.
    for (auto page = memory.pages.end(); page != memory.pages.begin();) {
      --page;
      map(page->first, page_table::kPageShift, add(page->second) << page_table::kPageShift);
    }
    for (uint64_t page = 0; page < blank_pages; page += page_table::kEntries) {
      map(kBlankAddress + page * dump::kPageSize, kLargePageShift,
          (kBlankFrame + page) << page_table::kPageShift | page_table::kLarge);
    }
  }

  std::vector<dump::PageRun> runs() const {
    std::vector<dump::PageRun> all = {{kRootFrame, 1}, {kFirstFrame, frames_.size() - 1}};
    if (blank_pages_ != 0) all.push_back({kBlankFrame, blank_pages_});
    return all;
  }

  uint64_t count() const { return frames_.size() + blank_pages_; }

  void write(ByteWriter& out) const {
    for (const auto& [frame, bytes] : frames_) out.bytes(bytes);
  }

 private:
  uint64_t add(ByteBuffer page) {
    const uint64_t frame = kFirstFrame + frames_.size() - 1;
    frames_[frame] = std::move(page);
    return frame;
  }

  void set_entry(uint64_t table, size_t index, uint64_t entry) {
    std::memcpy(&frames_[table][index * sizeof(entry)], &entry, sizeof(entry));
  }

  void map(uint64_t address, unsigned page_shift, uint64_t entry) {
    uint64_t table = kRootFrame;
    for (unsigned shift = page_table::kTopShift; shift > page_shift; shift -= page_table::kLevelBits) {
      const size_t index = (address >> shift) % page_table::kEntries;
      uint64_t next = load<uint64_t>(&frames_[table][index * sizeof(entry)]) >> page_table::kPageShift;
      if (next == 0) next = add(ByteBuffer(dump::kPageSize));
      set_entry(table, index, next << page_table::kPageShift | page_table::kPresent);
      table = next;
    }
    set_entry(table, (address >> page_shift) % page_table::kEntries, entry | page_table::kPresent);
  }

  uint64_t blank_pages_;
  std::map<uint64_t, ByteBuffer> frames_;
};

ByteWriter kernel_dump_header(const KernelDumpSpec& spec, const dump::KernelRoots& roots) {
  ByteWriter out;
  out.bytes(as_bytes(kernel_header::kMagic));
  while (out.size() < kernel_header::kContext) out.u32(kernel_header::kUnused);
  if (spec.bug_check.registers) out.bytes(context_record(dump::Machine::kX64, *spec.bug_check.registers));
  while (out.size() < kernel_header::kSize) out.u32(kernel_header::kUnused);
  out.patch(kernel_header::kBuild, spec.os_build);
  out.patch(kernel_header::kDirectoryTable, kRootFrame << page_table::kPageShift);
  out.patch(kernel_header::kModuleList, roots.module_list);
  out.patch(kernel_header::kProcessList, roots.process_list);
  out.patch(kernel_header::kDebuggerBlock, roots.debugger_block);
  out.patch(kernel_header::kMachine, kernel_header::kMachineX64);
  out.patch(kernel_header::kCpus, static_cast<uint32_t>(spec.processors.size()));
  out.patch(kernel_header::kCode, spec.bug_check.code);
  out.patch(kernel_header::kParameters, spec.bug_check.parameters);
  out.patch(kernel_header::kType, spec.type);
  out.patch(kernel_header::kTime, spec.time.ticks);
  out.patch(kernel_header::kUptime, spec.uptime / (kNanosPerSecond / dump::kTicksPerSecond));
  return out;
}

void write_header_runs(ByteWriter& out, const PhysicalPages& pages) {
  const std::vector<dump::PageRun> runs = pages.runs();
  out.patch(kernel_header::kRunCount, std::array<uint64_t, 2>{runs.size(), pages.count()});
  for (size_t index = 0; index < runs.size(); ++index)
    out.patch(kernel_header::kRuns + index * sizeof(dump::PageRun), runs[index]);
}

void write_page_bitmap(ByteWriter& out, const PhysicalPages& pages) {
  const std::vector<dump::PageRun> runs = pages.runs();
  const uint64_t bits = runs.back().first + runs.back().count;
  ByteBuffer bitmap(align_up(bits, 8) / 8);
  for (const dump::PageRun& run : runs) {
    for (uint64_t page = run.first; page < run.first + run.count; ++page)
      bitmap[page / 8] |= static_cast<uint8_t>(1 << page % 8);
  }
  const uint64_t first_page = align_up(out.size() + sizeof(dump::BitmapHeader) + bitmap.size(), dump::kPageSize);
  out.write(dump::BitmapHeader{.first_page = first_page, .pages = pages.count(), .bits = bits}).bytes(bitmap);
}

void write_run_list(ByteWriter& out, const PhysicalPages& pages) {
  const uint64_t first_page = out.size() + dump::kPageSize;
  out.write(dump::RunListHeader{.metadata_size = dump::kPageSize - offsetof(dump::RunListHeader, unused),
                                .first_page = first_page,
                                .pages = pages.count()});
  for (const dump::PageRun& run : pages.runs()) out.write(run);
}

void write_triage(ByteWriter& out, const KernelDumpSpec& spec, const KernelMemory& memory) {
  const auto here = [&out] { return static_cast<uint32_t>(out.size()); };
  out.fill(sizeof(dump::TriageHeader));
  dump::TriageHeader header{.drivers = here(), .driver_count = static_cast<uint32_t>(spec.modules.size())};
  size_t entry = header.drivers;
  out.fill(spec.modules.size() * dump::triage_driver::kSize);
  for (const dump::Module& module : spec.modules) {
    out.patch(entry + dump::triage_driver::kName, here());
    out.patch(entry + dump::triage_driver::kBase, module.base);
    out.patch(entry + dump::triage_driver::kImageSize, module.size);
    out.patch(entry + dump::triage_driver::kChecksum, module.checksum);
    out.patch(entry + dump::triage_driver::kTimeStamp, module.time_stamp);
    out.u32(static_cast<uint32_t>(utf16_bytes(module.path).size() / sizeof(char16_t))).utf16_string(module.path);
    entry += dump::triage_driver::kSize;
  }
  header.blocks = here();
  header.block_count = static_cast<uint32_t>(memory.pages.size());
  auto offset = static_cast<uint32_t>(out.size() + memory.pages.size() * sizeof(dump::TriageBlock));
  for (const auto& [address, bytes] : memory.pages) {
    out.write(dump::TriageBlock{address, offset, dump::kPageSize});
    offset += uint32_t{dump::kPageSize};
  }
  for (const auto& [address, bytes] : memory.pages) out.bytes(bytes);
  header.end_mark = here();
  out.bytes(as_bytes(dump::TriageHeader::kEndMark));
  header.size = here();
  out.patch(kernel_header::kSize, header);
}

ByteBuffer tagged_loggers(const KernelDumpSpec& spec) {
  const int64_t boot = spec.time.plus(-spec.uptime).ticks;
  ByteWriter out;
  out.write(dump::TaggedEtwHead{.mhz = kDumpedMhz, .boot_time = boot, .frequency = kDumpedCounterFrequency});
  for (const DumpedLogger& logger : spec.loggers) {
    const ByteBuffer name = utf16_bytes(logger.name);
    out.write(dump::TaggedLogger{.id = logger.id,
                                 .clock = static_cast<uint32_t>(logger.clock),
                                 .buffer_size = logger.buffer_size,
                                 .name_bytes = static_cast<uint32_t>(name.size()),
                                 .reference_time = boot});
    out.bytes(name).fill(name.size());
    for (const ByteBuffer& buffer : logger_buffers(logger)) out.bytes(buffer);
  }
  return out.take();
}

void write_tagged_data(ByteWriter& out, const KernelDumpSpec& spec) {
  auto records = spec.tagged;
  if (spec.type == dump::KernelDumpType::kTriage) records.emplace_back(dump::kEtwTag, tagged_loggers(spec));
  if (records.empty()) return;
  out.write(dump::TaggedDataHeader{.build = spec.os_build});
  for (const auto& [tag, bytes] : records) {
    out.write(dump::TaggedRecord{.tag = tag, .size = static_cast<uint32_t>(bytes.size())}).bytes(bytes);
  }
}

}  // namespace

ByteBuffer write_kernel_dump(const KernelDumpSpec& spec) {
  const KernelMemory memory = build_kernel_memory(spec);
  ByteWriter out = kernel_dump_header(spec, memory.roots);
  if (spec.type == dump::KernelDumpType::kTriage) {
    write_triage(out, spec, memory);
  } else {
    const PhysicalPages pages(memory, spec.blank_pages);
    if (spec.type == dump::KernelDumpType::kFull) {
      write_header_runs(out, pages);
    } else if (spec.type >= dump::KernelDumpType::kDebuggerKernel) {
      write_run_list(out, pages);
    } else {
      write_page_bitmap(out, pages);
    }
    pages.write(out.align(dump::kPageSize));
  }
  write_tagged_data(out, spec);
  return out.take();
}

}  // namespace etwlens::writers
