#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/dump/minidump_layout.h"
#include "decoder/dump/reading.h"

namespace etwlens::dump {
namespace {

using minidump::Location;
using minidump::StreamType;

constexpr size_t kMaxStreams = 4096;
constexpr size_t kMaxThreadInfoSize = 256;
constexpr uint32_t kUnknownSuspendCount = UINT32_MAX;
constexpr std::string_view kCopyAgain = "Copy the dump again from where it was written; it may not have been finished.";

std::optional<FileTime> from_unix_time(uint32_t seconds) {
  return plausible_time(static_cast<uint64_t>(kUnixEpoch.ticks + seconds * kTicksPerSecond));
}

Machine machine_of(const minidump::SystemInfo& system) {
  switch (system.architecture) {
    case minidump::SystemInfo::kX86: return Machine::kX86;
    case minidump::SystemInfo::kX64: return Machine::kX64;
    case minidump::SystemInfo::kArm64: return Machine::kArm64;
    default: return Machine::kOther;
  }
}

class MinidumpReader {
 public:
  explicit MinidumpReader(const ByteSource& file) : file_(file) { dump_.file = &file; }

  Dump read() && {
    read_directory();
    read_system();
    read_modules();
    read_process();
    read_threads();
    read_thread_info();
    read_thread_names();
    read_exception();
    read_memory();
    for (Module& module : dump_.modules) {
      if (module.pdb_key.empty()) note_pdb_from_image(module, *dump_.memory);
    }
    if (missing_parts_ != 0) {
      dump_.warnings.push_back(fmt::format(
          "The dump is cut off or damaged: {} of its names, PDB identities and sets of registers are missing.",
          missing_parts_));
    }
    return std::move(dump_);
  }

 private:
  void read_directory() {
    const ByteBuffer bytes = file_.read(0, sizeof(minidump::Header));
    if (bytes.size() < sizeof(minidump::Header)) {
      throw Error(ErrorCode::kUnreadable, "The minidump ends inside its header.", std::string(kCopyAgain));
    }
    const auto header = load<minidump::Header>(bytes.data());
    if (header.version != minidump::kVersion) {
      throw Error(ErrorCode::kUnreadable, "The file begins as a minidump does, but its header is not one's.",
                  "With curl use --data-binary @FILE, since -d and --data damage binary files.");
    }
    dump_.time = from_unix_time(header.unix_time);
    const Table entries(dump_, {"streams", sizeof(minidump::DirectoryEntry), kMaxStreams}, header.directory,
                        header.stream_count);
    for (size_t index = 0; index < entries.size(); ++index) {
      const auto entry = field_at<minidump::DirectoryEntry>(entries[index], 0);
      if (entry.location.size != 0) streams_.try_emplace(entry.type, entry.location);
    }
    if (std::ranges::none_of(streams_, [](const auto& stream) { return stream.first != StreamType{}; })) {
      throw Error(ErrorCode::kUnreadable, "The minidump lists nothing: it was cut off, or never finished.",
                  std::string(kCopyAgain));
    }
  }

  // The start of a stream. Nothing if the dump has no such stream, or lacks that much of it.
  template <typename Head>
  std::optional<Head> head_of(StreamType type, std::string_view what) {
    const auto stream = streams_.find(type);
    if (stream == streams_.end()) return std::nullopt;
    const ByteBuffer bytes = file_.read(stream->second.rva, std::min<size_t>(stream->second.size, sizeof(Head)));
    if (bytes.size() == sizeof(Head)) return load<Head>(bytes.data());
    dump_.warnings.push_back(fmt::format("The dump's {} could not be read: it is cut off or damaged.", what));
    return std::nullopt;
  }

  // The entries that follow a stream's head, as far as they lie inside the stream.
  Table entries_of(StreamType type, const Table::Shape& shape, uint64_t head_size, uint64_t count) {
    if (count == 0) return {dump_, shape, 0, 0};
    const Location stream = streams_.at(type);
    const uint64_t room = (stream.size - std::min<uint64_t>(stream.size, head_size)) / shape.entry_size;
    if (count > room) {
      dump_.warnings.push_back(
          fmt::format("The dump is damaged: it lists {} {} in the space of {}.", count, shape.what, room));
    }
    return {dump_, shape, stream.rva + head_size, std::min(count, room)};
  }

  Table list(StreamType type, const Table::Shape& shape) {
    const uint64_t count = head_of<uint32_t>(type, shape.what).value_or(0);
    // Some writers pad the count to 8 bytes.
    const bool is_padded = count != 0 && streams_.at(type).size == sizeof(uint64_t) + count * shape.entry_size;
    return entries_of(type, shape, is_padded ? sizeof(uint64_t) : sizeof(uint32_t), count);
  }

  ByteBuffer part(uint64_t rva, size_t size) {
    ByteBuffer bytes = file_.read(rva, size);
    if (bytes.size() == size) return bytes;
    ++missing_parts_;
    return {};
  }

  std::string text(uint64_t rva, size_t limit) {
    const ByteBuffer length = rva != 0 ? part(rva, sizeof(uint32_t)) : ByteBuffer();
    if (length.empty()) return "";
    const ByteBuffer utf16 = part(rva + sizeof(uint32_t), std::min<size_t>(load<uint32_t>(length.data()), limit));
    return ByteCursor(utf16, "A name in the dump").utf16_string();
  }

  std::optional<Registers> registers(Location context) {
    return parse_context(dump_.machine, part(context.rva, std::min<size_t>(context.size, kContextPrefixSize)));
  }

  uint64_t pointer(uint64_t stored) const { return dump_.machine == Machine::kX86 ? stored & UINT32_MAX : stored; }

  void read_system() {
    if (const auto system = head_of<minidump::SystemInfo>(StreamType::kSystemInfo, "system information")) {
      dump_.machine = machine_of(*system);
      dump_.cpus = system->cpus;
      if (system->platform == minidump::SystemInfo::kWindowsNt) {
        dump_.os_build = system->build;
      } else {
        dump_.warnings.emplace_back(
            "The dump is not from Windows, so its codes and its modules' keys mean nothing here.");
      }
    }
    if (dump_.machine == Machine::kOther) {
      dump_.warnings.emplace_back("The dump names no processor that etwlens knows, so its registers are not read.");
    }
  }

  void read_modules() {
    const Table entries = list(StreamType::kModules, {"modules", minidump::ModuleEntry::kSize, kMaxModules});
    dump_.modules.reserve(entries.size());
    for (size_t index = 0; index < entries.size(); ++index) {
      const auto entry = field_at<minidump::ModuleEntry>(entries[index], 0);
      Module module{pointer(entry.base), entry.size, entry.time_stamp, entry.checksum, text(entry.name, kMaxPathBytes)};
      note_pdb(module, part(entry.codeview.rva, std::min<size_t>(entry.codeview.size, kMaxCodeViewBytes)));
      dump_.modules.push_back(std::move(module));
    }
  }

  void read_process() {
    Process& process = dump_.process.emplace();
    if (!dump_.modules.empty()) process.name = dump_.modules.front().name();
    const auto misc = head_of<minidump::MiscInfo>(StreamType::kMiscInfo, "process information");
    if (misc && (misc->flags & minidump::MiscInfo::kHasPid) != 0) pid_ = process.pid = misc->pid;
    if (misc && (misc->flags & minidump::MiscInfo::kHasTimes) != 0) process.created = from_unix_time(misc->created);
  }

  void read_threads() {
    const Table entries = list(StreamType::kThreads, {"threads", sizeof(minidump::ThreadEntry), kMaxThreads});
    for (size_t index = 0; index < entries.size(); ++index) {
      const auto entry = field_at<minidump::ThreadEntry>(entries[index], 0);
      Thread& thread = thread_with(entry.tid);
      thread.teb = pointer(entry.teb);
      if (entry.suspend_count != kUnknownSuspendCount) thread.suspend_count = entry.suspend_count;
      thread.registers = registers(entry.context);
      thread.stack = {pointer(entry.stack.address), entry.stack.location.size};
      add_memory(entry.stack);
    }
  }

  Thread& thread_with(uint32_t tid) {
    const auto [place, is_new] = thread_places_.try_emplace(tid, dump_.threads.size());
    if (is_new) dump_.threads.push_back({.tid = tid, .pid = pid_});
    return dump_.threads[place->second];
  }

  void read_thread_info() {
    const auto head = head_of<minidump::ThreadInfoHead>(StreamType::kThreadInfo, "threads' times");
    if (!head || head->entry_size < sizeof(minidump::ThreadInfoEntry) || head->entry_size > kMaxThreadInfoSize) return;
    const Table entries =
        entries_of(StreamType::kThreadInfo, {"threads' times", head->entry_size, kMaxThreads}, head->size, head->count);
    for (size_t index = 0; index < entries.size(); ++index) {
      const auto entry = field_at<minidump::ThreadInfoEntry>(entries[index], 0);
      if (!thread_places_.contains(entry.tid)) continue;
      thread_with(entry.tid).created = plausible_time(entry.created);
      thread_with(entry.tid).start_address = pointer(entry.start_address);
    }
  }

  void read_thread_names() {
    const Table entries = list(StreamType::kThreadNames, {"thread names", minidump::kThreadNameEntrySize, kMaxThreads});
    for (size_t index = 0; index < entries.size(); ++index) {
      const auto tid = field_at<uint32_t>(entries[index], 0);
      if (!thread_places_.contains(tid)) continue;
      thread_with(tid).name = text(field_at<uint64_t>(entries[index], sizeof(tid)), kMaxThreadNameBytes);
    }
  }

  void read_exception() {
    const auto stream = head_of<minidump::ExceptionStream>(StreamType::kException, "exception");
    if (!stream) return;
    Exception& exception = dump_.exception.emplace(exception_from(stream->record, dump_.pointer_size()));
    exception.tid = stream->tid;
    exception.registers = registers(stream->context);
    // The list has the thread where it waits for the dump to be written.
    Thread& thread = thread_with(stream->tid);
    thread.faulted = true;
    if (exception.registers) thread.registers = exception.registers;
  }

  void add_memory(const minidump::MemoryEntry& entry) {
    if (entry.location.rva != 0) extents_.push_back({pointer(entry.address), entry.location.size, entry.location.rva});
  }

  void read_memory() {
    const Table::Shape shape = {"memory ranges", sizeof(minidump::MemoryEntry), kMaxMemoryRanges};
    const Table small = list(StreamType::kMemory, shape);
    for (size_t index = 0; index < small.size(); ++index) add_memory(field_at<minidump::MemoryEntry>(small[index], 0));

    using CountAndOffset = std::array<uint64_t, 2>;
    auto [count, offset] = head_of<CountAndOffset>(StreamType::kMemory64, shape.what).value_or(CountAndOffset{});
    const Table large = entries_of(StreamType::kMemory64, shape, sizeof(CountAndOffset), count);
    for (size_t index = 0; index < large.size(); ++index) {
      const auto entry = field_at<minidump::Memory64Entry>(large[index], 0);
      extents_.push_back({pointer(entry.address), entry.size, offset});
      offset += std::min(entry.size, ~offset);
    }
    dump_.memory = listed_memory(dump_, std::move(extents_));
  }

  const ByteSource& file_;
  Dump dump_;
  uint32_t pid_ = 0;
  std::map<StreamType, Location> streams_;
  std::unordered_map<uint32_t, size_t> thread_places_;
  std::vector<Extent> extents_;
  uint64_t missing_parts_ = 0;
};

}  // namespace

Dump read_minidump(const ByteSource& file) {
  return MinidumpReader(file).read();
}

}  // namespace etwlens::dump
