#include "decoder/writers/minidump_writer.h"

#include <algorithm>

#include "decoder/base/error.h"
#include "decoder/dump/minidump_layout.h"
#include "decoder/writers/dump_records.h"

namespace etwlens::writers {
namespace {

namespace minidump = dump::minidump;

constexpr size_t kMaxWrittenStreams = 8;
constexpr size_t kPartAlignment = 8;

uint32_t unix_time_of(FileTime time) {
  return static_cast<uint32_t>((time.ticks - dump::kUnixEpoch.ticks) / dump::kTicksPerSecond);
}

// What a stream refers to is written before it, and the memory last, so a cut loses memory first.
class MinidumpBuilder {
 public:
  explicit MinidumpBuilder(const MinidumpSpec& spec) : spec_(spec) {}

  ByteBuffer build() && {
    out_.fill(sizeof(minidump::Header) + kMaxWrittenStreams * sizeof(minidump::DirectoryEntry));
    write_system();
    write_modules();
    write_thread_info();
    write_thread_names();
    if (spec_.exception) write_exception(*spec_.exception);
    write_threads();
    spec_.full_memory ? write_full_memory() : write_memory();
    out_.patch(0, minidump::Header{.stream_count = streams_,
                                   .directory = sizeof(minidump::Header),
                                   .unix_time = unix_time_of(spec_.time),
                                   .flags = spec_.full_memory ? minidump::Header::kWithFullMemory
                                                              : minidump::Header::kWithCodeSegments});
    return out_.take();
  }

 private:
  minidump::Location part(Bytes bytes) {
    if (bytes.empty()) return {};
    const size_t rva = out_.align(kPartAlignment).size();
    if (rva + bytes.size() > UINT32_MAX) {
      throw Error(ErrorCode::kTooLarge, "The minidump would pass 4 GiB.", "Put less memory in it.");
    }
    out_.bytes(bytes);
    return {static_cast<uint32_t>(bytes.size()), static_cast<uint32_t>(rva)};
  }

  uint32_t text(std::string_view utf8) {
    return part(ByteWriter().u32(static_cast<uint32_t>(utf16_bytes(utf8).size())).utf16_string(utf8).view()).rva;
  }

  minidump::Location context(const std::optional<dump::Registers>& registers) {
    return registers ? part(context_record(spec_.machine, *registers)) : minidump::Location();
  }

  // Returns its RVA.
  size_t stream(minidump::StreamType type, const ByteWriter& content) {
    const minidump::DirectoryEntry entry{type, part(content.view())};
    out_.patch(sizeof(minidump::Header) + streams_++ * sizeof(entry), entry);
    return entry.location.rva;
  }

  static ByteWriter list_of(size_t count) {
    ByteWriter list;
    list.u32(static_cast<uint32_t>(count));
    return list;
  }

  void write_system() {
    const bool is_x86 = spec_.machine == dump::Machine::kX86;
    const minidump::SystemInfo system{.architecture = is_x86 ? minidump::SystemInfo::kX86 : minidump::SystemInfo::kX64,
                                      .cpus = static_cast<uint8_t>(std::min<uint32_t>(spec_.cpus, UINT8_MAX)),
                                      .build = spec_.os_build,
                                      .service_pack = text("")};
    stream(minidump::StreamType::kSystemInfo, ByteWriter().write(system));
    minidump::MiscInfo misc{.flags = minidump::MiscInfo::kHasPid, .pid = spec_.process.pid};
    if (spec_.process.created) {
      misc.flags |= minidump::MiscInfo::kHasTimes;
      misc.created = unix_time_of(*spec_.process.created);
    }
    stream(minidump::StreamType::kMiscInfo, ByteWriter().write(misc));
  }

  void write_modules() {
    ByteWriter list = list_of(spec_.modules.size());
    for (const dump::Module& module : spec_.modules) {
      const minidump::ModuleEntry entry{.base = module.base,
                                        .size = module.size,
                                        .checksum = module.checksum,
                                        .time_stamp = module.time_stamp,
                                        .name = text(module.path),
                                        .codeview = part(codeview_record(module))};
      list.write(entry).fill(minidump::ModuleEntry::kSize - sizeof(entry));
    }
    stream(minidump::StreamType::kModules, list);
  }

  void write_thread_info() {
    ByteWriter entries;
    uint32_t count = 0;
    for (const dump::Thread& thread : spec_.threads) {
      if (!thread.created) continue;
      entries.write(minidump::ThreadInfoEntry{.tid = thread.tid,
                                              .created = static_cast<uint64_t>(thread.created->ticks),
                                              .start_address = thread.start_address});
      ++count;
    }
    if (count == 0) return;
    stream(minidump::StreamType::kThreadInfo,
           ByteWriter().write(minidump::ThreadInfoHead{.count = count}).bytes(entries.view()));
  }

  void write_thread_names() {
    ByteWriter entries;
    for (const dump::Thread& thread : spec_.threads) {
      if (!thread.name.empty()) entries.u32(thread.tid).u64(text(thread.name));
    }
    if (entries.size() == 0) return;
    stream(minidump::StreamType::kThreadNames,
           list_of(entries.size() / minidump::kThreadNameEntrySize).bytes(entries.view()));
  }

  void write_exception(const dump::Exception& exception) {
    minidump::ExceptionStream content{.tid = exception.tid.value_or(0),
                                      .record = {.code = exception.code, .address = exception.address},
                                      .context = context(exception.registers)};
    const size_t count = std::min(exception.parameters.size(), content.record.parameters.size());
    content.record.parameter_count = static_cast<uint32_t>(count);
    std::copy_n(exception.parameters.begin(), count, content.record.parameters.begin());
    stream(minidump::StreamType::kException, ByteWriter().write(content));
  }

  void write_threads() {
    ByteWriter list = list_of(spec_.threads.size());
    for (const dump::Thread& thread : spec_.threads) {
      list.write(minidump::ThreadEntry{.tid = thread.tid,
                                       .suspend_count = thread.suspend_count.value_or(0),
                                       .teb = thread.teb,
                                       .stack = {thread.stack.address, {static_cast<uint32_t>(thread.stack.size)}},
                                       .context = context(thread.registers)});
    }
    first_thread_ = stream(minidump::StreamType::kThreads, list) + sizeof(uint32_t);
  }

  void write_memory() {
    const size_t count = spec_.memory.size();
    size_t place = stream(minidump::StreamType::kMemory, list_of(count).fill(count * sizeof(minidump::MemoryEntry)));
    place += sizeof(uint32_t);
    for (const DumpedBytes& piece : spec_.memory) {
      const minidump::MemoryEntry entry{piece.address, part(piece.bytes)};
      out_.patch(place, entry);
      place += sizeof(entry);
      for (size_t index = 0; index < spec_.threads.size(); ++index) {
        if (spec_.threads[index].stack.address != piece.address) continue;
        out_.patch(first_thread_ + index * sizeof(minidump::ThreadEntry) + offsetof(minidump::ThreadEntry, stack),
                   entry);
      }
    }
  }

  void write_full_memory() {
    ByteWriter list;
    list.u64(spec_.memory.size()).u64(0);
    for (const DumpedBytes& piece : spec_.memory) list.u64(piece.address).u64(piece.bytes.size());
    const size_t rva = stream(minidump::StreamType::kMemory64, list);
    out_.patch(rva + sizeof(uint64_t), uint64_t{out_.size()});
    for (const DumpedBytes& piece : spec_.memory) out_.bytes(piece.bytes);
  }

  const MinidumpSpec& spec_;
  ByteWriter out_;
  uint32_t streams_ = 0;
  size_t first_thread_ = 0;
};

}  // namespace

ByteBuffer write_minidump(const MinidumpSpec& spec) {
  return MinidumpBuilder(spec).build();
}

}  // namespace etwlens::writers
