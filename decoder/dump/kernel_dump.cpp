#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/dump/codes.h"
#include "decoder/dump/kernel_parts.h"
#include "decoder/dump/paging.h"
#include "decoder/dump/reading.h"
#include "decoder/dump/structures.h"

namespace etwlens::dump {
namespace {

constexpr uint32_t kMaxCpus = 2048;
constexpr size_t kMaxTaggedRecords = 16'384;
constexpr Nanos kNanosPerTick = kNanosPerSecond / kTicksPerSecond;
constexpr std::string_view kConvertIt = "Open it in WinDbg, and save it again with .dump /f or .dump /m.";

// Zero where the header was left unwritten.
template <typename T>
T header_field(Bytes header, size_t offset) {
  const auto value = field_at<T>(header, offset);
  return value == static_cast<T>(kernel_header::kUnused64) ? 0 : value;
}

void check_header(Bytes header) {
  if (as_text(header).starts_with(kernel_header::kMagic32)) {
    throw Error(ErrorCode::kUnreadable, "This is a kernel dump of 32-bit Windows, which etwlens does not read.",
                "Open it in WinDbg.");
  }
  if (!as_text(header).starts_with(kernel_header::kMagic)) {
    throw Error(ErrorCode::kUnreadable, "The file is not a dump.", "Send a minidump or a kernel dump (.dmp).");
  }
  if (header.size() < kernel_header::kSize) {
    throw Error(ErrorCode::kUnreadable, "The kernel dump ends inside its header.",
                "Copy it again. With curl use --data-binary @FILE, since -d and --data damage binary files.");
  }
}

Kind kind_of(KernelDumpType type, bool is_live) {
  const auto refusal = [](std::string_view name) {
    return Error(ErrorCode::kUnreadable,
                 fmt::format("This kernel dump is of the {}, which etwlens does not read.", name),
                 std::string(kConvertIt));
  };
  switch (type) {
    case KernelDumpType::kFull: return Kind::kFull;
    case KernelDumpType::kTriage: return Kind::kTriage;
    case KernelDumpType::kFullBitmap:
    case KernelDumpType::kKernelBitmap: return is_live ? Kind::kLive : Kind::kBitmap;
    case KernelDumpType::kDebuggerKernel:
    case KernelDumpType::kDebuggerKernelAndUser:
    case KernelDumpType::kDebuggerComplete: return Kind::kDebugger;
    case KernelDumpType::kSummary: throw refusal("summary type (2) of older Windows");
    case KernelDumpType::kHeaderOnly: throw refusal("header-only type (3)");
    case KernelDumpType::kAutomatic: throw refusal("automatic type (7)");
  }
  throw refusal(fmt::format("unknown type {}", static_cast<uint32_t>(type)));
}

void read_machine(Dump& dump, Bytes header) {
  const auto machine = field_at<uint32_t>(header, kernel_header::kMachine);
  if (machine == kernel_header::kMachineX64) dump.machine = Machine::kX64;
  if (machine == kernel_header::kMachineArm64) dump.machine = Machine::kArm64;
  dump.os_build = header_field<uint32_t>(header, kernel_header::kBuild);
  dump.cpus = std::min(header_field<uint32_t>(header, kernel_header::kCpus), kMaxCpus);
  dump.time = plausible_time(header_field<uint64_t>(header, kernel_header::kTime));
  const auto uptime = header_field<int64_t>(header, kernel_header::kUptime);
  dump.uptime = uptime > 0 && uptime < kMaxNanos / kNanosPerTick ? uptime * kNanosPerTick : 0;
  dump.roots = {.directory_table = header_field<uint64_t>(header, kernel_header::kDirectoryTable),
                .module_list = header_field<uint64_t>(header, kernel_header::kModuleList),
                .process_list = header_field<uint64_t>(header, kernel_header::kProcessList),
                .debugger_block = header_field<uint64_t>(header, kernel_header::kDebuggerBlock)};
}

BugCheck read_bug_check(Machine machine, Bytes header) {
  const auto code = header_field<uint32_t>(header, kernel_header::kCode);
  return {.code = code,
          .parameters = field_at<decltype(BugCheck::parameters)>(header, kernel_header::kParameters),
          .is_live = is_live_dump_code(code),
          .registers = parse_context(machine, header.subspan(kernel_header::kContext))};
}

void read_loaded_modules(Dump& dump) {
  const Memory& memory = *dump.memory;
  const ListWalk list = walk_list(memory, dump.roots.module_list, kMaxModules);
  for (const uint64_t link : list.links) {
    const ByteBuffer entry = memory.bytes(link, loader_entry::kSize);
    if (entry.size() < loader_entry::kSize) continue;
    Module module{.base = field_at<uint64_t>(entry, loader_entry::kBase),
                  .size = field_at<uint32_t>(entry, loader_entry::kImageSize),
                  .time_stamp = field_at<uint32_t>(entry, loader_entry::kTimeStamp),
                  .checksum = field_at<uint32_t>(entry, loader_entry::kChecksum)};
    // The path may be paged out, but the name never is.
    for (const size_t text : {loader_entry::kPath, loader_entry::kName}) {
      if (module.path.empty()) module.path = read_unicode_string(memory, link + text, kMaxPathBytes).value_or("");
    }
    note_pdb_from_image(module, memory);
    dump.modules.push_back(std::move(module));
  }
  if (!list.complete || dump.modules.size() < list.links.size()) {
    dump.warnings.push_back(fmt::format(
        "The kernel's list of modules is damaged, or not all in the dump: {} were read.", dump.modules.size()));
  }
}

void read_virtual_memory(Dump& dump) {
  if (dump.machine != Machine::kX64) {
    dump.warnings.emplace_back(
        "Only x64 page tables are read, so this dump gives its header but no modules or memory.");
    dump.physical = nullptr;
    dump.memory = listed_memory(dump, {});
    return;
  }
  dump.memory = std::make_shared<PagedMemory>(dump.physical, dump.roots.directory_table);
  read_loaded_modules(dump);
}

void read_tagged_data(Dump& dump, uint64_t offset) {
  const ByteSource& file = *dump.file;
  const auto head = value_in<TaggedDataHeader>(file, offset);
  if (!head || head->magic != TaggedDataHeader().magic) return;
  offset += head->size;
  while (offset < file.size() && dump.tagged.size() < kMaxTaggedRecords) {
    const auto record = value_in<TaggedRecord>(file, offset).value_or(TaggedRecord{.header_size = 0});
    if (record.header_size != sizeof(TaggedRecord)) break;  // the file may be padded
    const uint64_t start = std::min(offset + sizeof(TaggedRecord) + record.padding_before, file.size());
    dump.tagged.push_back({record.tag, start, std::min<uint64_t>(record.size, file.size() - start)});
    if (dump.tagged.back().size < record.size) {
      dump.warnings.emplace_back("The dump is cut off inside the data that drivers and loggers added to it.");
    }
    offset = start + record.size + record.padding_after;
  }
}

std::optional<Exception> exception_behind(const BugCheck& bug_check, const Dump& dump) {
  const std::optional<ExceptionPlaces> places = exception_places(bug_check);
  if (!places) return std::nullopt;
  Exception exception{.code = static_cast<uint32_t>(bug_check.parameters[0]),
                      .address = bug_check.parameters[1],
                      .parameters = places->parameters};
  if (const auto record = dump.memory->value<ExceptionRecord>(places->record);
      record && record->code == exception.code) {
    exception.parameters = exception_from(*record, dump.pointer_size()).parameters;
  }
  exception.registers = parse_context(dump.machine, dump.memory->bytes(places->context, kContextPrefixSize));
  return exception;
}

}  // namespace

Dump read_kernel_dump(const ByteSource& file) {
  const ByteBuffer header = file.read(0, kernel_header::kSize);
  check_header(header);
  Dump dump{.file = &file};
  read_machine(dump, header);
  const BugCheck& bug_check = dump.bug_check.emplace(read_bug_check(dump.machine, header));
  const auto type = field_at<KernelDumpType>(header, kernel_header::kType);
  dump.kind = kind_of(type, bug_check.is_live);
  if (dump.kind == Kind::kTriage) {
    read_tagged_data(dump, read_triage(dump));
  } else {
    read_tagged_data(dump, read_physical_memory(dump, type, header));
    read_virtual_memory(dump);
  }
  dump.exception = exception_behind(bug_check, dump);
  return dump;
}

}  // namespace etwlens::dump
