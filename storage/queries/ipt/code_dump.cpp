#include "storage/queries/ipt/code_dump.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/ipt/code/touched_modules.h"
#include "decoder/pe/image_stamp.h"
#include "decoder/writers/minidump_writer.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {
namespace {

// Windows never maps the first 64 KB, so no code can be there.
constexpr dump::AddressRange kMadeUpStack = {0x8000, 0x100};
constexpr uint32_t kMadeUpId = 4;
constexpr size_t kTimeStampDigits = 8;

// Where a path has been.
struct PathPlaces final : ipt::PathSink {
  void on_blocks(std::span<const ipt::Block* const> blocks) override {
    for (const ipt::Block* block : blocks) {
      add_page_of(block->address);
      add_page_of(block->address + block->size - 1);
      has_64_bit_code = has_64_bit_code || block->mode == ipt::Mode::k64Bit;
      last_address = block->last_address();
    }
  }

  void add_page_of(uint64_t address) {
    const uint64_t page = address - address % ipt::kCodePageSize;
    if (std::exchange(last_page, page) != page) pages.insert(page);
  }

  std::set<uint64_t> pages;
  std::optional<uint64_t> last_page;
  uint64_t last_address = 0;
  bool has_64_bit_code = false;
};

// The dump's memory, from the ranges that are wanted. Bytes that the address space does not know are left out.
class CodeDumpMemory {
 public:
  explicit CodeDumpMemory(const ipt::AddressSpace& space) : space_(space) {}

  void want(uint64_t address, uint64_t size) { wanted_[address] = std::max(wanted_[address], size); }

  std::vector<writers::DumpedBytes> read(const Progress& progress) && {
    uint64_t done = 0;
    for (const auto& [address, size] : wanted_) {
      for (uint64_t offset = std::max(address, done) - address; offset < size;) {
        progress.check();
        offset += std::max<size_t>(1, copy(address + offset, std::min(size - offset, ipt::kCodePageSize)));
      }
      done = std::max(done, address + size);
    }
    return std::move(pieces_);
  }

 private:
  size_t copy(uint64_t address, size_t size) {
    const size_t count = space_.read(address, MutableBytes(page_).first(size));
    if (count == 0) return 0;
    bytes_ += count;
    if (bytes_ > kMaxIptDumpBytes) {
      throw Error(ErrorCode::kTooLarge, fmt::format("A dump of code may have at most {} MiB.", kMaxIptDumpBytes >> 20),
                  "Choose an event whose path runs through fewer modules.");
    }
    if (pieces_.empty() || pieces_.back().address + pieces_.back().bytes.size() != address)
      pieces_.push_back({address});
    ByteBuffer& piece = pieces_.back().bytes;
    piece.insert(piece.end(), page_.begin(), page_.begin() + static_cast<ptrdiff_t>(count));
    return count;
  }

  const ipt::AddressSpace& space_;
  std::map<uint64_t, uint64_t> wanted_;  // sizes by address
  std::vector<writers::DumpedBytes> pieces_;
  ByteBuffer page_ = ByteBuffer(ipt::kCodePageSize);
  uint64_t bytes_ = 0;
};

// Those without an image too, so that a debugger names them.
std::vector<const ipt::Module*> modules_to_dump(const IptInput& input, const PathPlaces& places,
                                                const Progress& progress) {
  const ipt::AddressSpace& space = input.code();
  std::set<const ipt::Module*> on_path;
  for (const uint64_t page : places.pages) on_path.insert(space.module_at(page));
  for (const auto& touch : ipt::touched_modules(input.trace(), space, progress).modules) on_path.insert(touch.module);
  std::vector<const ipt::Module*> modules;
  for (const ipt::Module& module : space.modules()) {
    if (on_path.contains(&module)) modules.push_back(&module);
  }
  return modules;
}

dump::Module dump_entry(const ipt::Module& module, const ipt::CodeImage* image) {
  const std::optional<pe::ImageStamp> stamp =
      image != nullptr ? pe::read_image_stamp(MemorySource(image->file())) : std::nullopt;
  const uint64_t time_stamp = parse_unsigned(fmt::format("0x{}", module.key.substr(0, kTimeStampDigits))).value_or(0);
  const pe::Identity identity =
      stamp ? image->pe()->identity() : pe::Identity{.pdb = module.pdb, .pdb_key = module.pdb_key};
  return {.base = module.base,
          .size = stamp ? stamp->size : static_cast<uint32_t>(module.size),
          .time_stamp = static_cast<uint32_t>(time_stamp),
          .checksum = stamp ? stamp->checksum : 0,
          .path = module.name,
          .pdb = identity.pdb,
          .pdb_key = identity.pdb_key};
}

// What precedes the sections, in the file and in memory.
ByteBuffer image_headers(const ipt::CodeImage& image) {
  size_t size = std::min<size_t>(image.file().size(), ipt::kCodePageSize);
  for (const pe::Section& section : image.pe()->sections()) {
    if (section.bytes.empty()) continue;
    size = std::min({size, static_cast<size_t>(section.bytes.data() - image.file().data()), size_t{section.rva}});
  }
  return {image.file().begin(), image.file().begin() + static_cast<ptrdiff_t>(size)};
}

writers::MinidumpSpec describe_thread(const StoredEvent& event, const TraceInfo& trace, const PathPlaces& places) {
  dump::Registers registers{.ip = places.last_address};
  registers.general[dump::Registers::kSp] = kMadeUpStack.address;
  const uint32_t pid = event.pid() != kNoId ? event.pid() : kMadeUpId;
  const uint32_t tid = event.tid() != kNoId ? event.tid() : kMadeUpId;
  return {.machine = places.has_64_bit_code ? dump::Machine::kX64 : dump::Machine::kX86,
          .time = trace.time_at(event.ts()),
          .process = {.pid = pid},
          .threads = {{.tid = tid, .pid = pid, .registers = registers, .stack = kMadeUpStack}},
          .memory = {{kMadeUpStack.address, ByteBuffer(kMadeUpStack.size)}}};
}

}  // namespace

IptCodeDump write_ipt_code_dump(const IptInput& input, const StoredEvent& event, const TraceReader& reader) {
  PathPlaces places;
  const ipt::FlowSummary flow = input.decode(places, reader.progress());
  if (places.pages.empty()) {
    throw Error(ErrorCode::kConflict, "None of the code on this event's path is at hand, so there is nothing to dump.",
                "GET /api/v1/traces/{id}/ipt/{event}/modules lists the images to upload.");
  }
  writers::MinidumpSpec spec = describe_thread(event, reader.info(), places);
  CodeDumpMemory memory(input.code());
  for (const uint64_t page : places.pages) memory.want(page, ipt::kCodePageSize);
  for (const ipt::Module* module : modules_to_dump(input, places, reader.progress())) {
    const ipt::SharedImage image = input.code().image_of(*module);
    spec.modules.push_back(dump_entry(*module, image.get()));
    if (!image) continue;
    spec.memory.push_back({module->base, image_headers(*image)});
    for (const pe::Section& section : image->pe()->sections()) {
      if (section.executable) memory.want(module->base + section.rva, section.bytes.size());
    }
  }
  for (writers::DumpedBytes& piece : std::move(memory).read(reader.progress())) spec.memory.push_back(std::move(piece));
  std::ranges::sort(spec.memory, {}, &writers::DumpedBytes::address);
  return {writers::write_minidump(spec), flow.gap_count};
}

}  // namespace etwlens::storage
