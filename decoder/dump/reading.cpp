#include "decoder/dump/reading.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/dump/structures.h"
#include "decoder/pe/image_stamp.h"
#include "decoder/pe/layout.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::dump {
namespace {

constexpr size_t kMaxDebugEntries = 16;

std::optional<Registers> parse_x86_context(Bytes context) {
  if (context.size() < x86_context::kSp + sizeof(uint32_t)) return std::nullopt;
  Registers registers{.ip = field_at<uint32_t>(context, x86_context::kIp)};
  for (size_t index = 0; index < x86_context::kGeneral.size(); ++index) {
    registers.general[index] = field_at<uint32_t>(context, x86_context::kGeneral[index]);
  }
  return registers;
}

std::optional<Registers> parse_x64_context(Bytes context) {
  if (context.size() < x64_context::kIp + sizeof(uint64_t)) return std::nullopt;
  return Registers{field_at<uint64_t>(context, x64_context::kIp),
                   field_at<decltype(Registers::general)>(context, x64_context::kGeneral)};
}

std::optional<Registers> parse_arm64_context(Bytes context) {
  if (context.size() < arm64_context::kIp + sizeof(uint64_t)) return std::nullopt;
  Registers registers{.ip = field_at<uint64_t>(context, arm64_context::kIp)};
  registers.general[Registers::kSp] = field_at<uint64_t>(context, arm64_context::kSp);
  registers.general[Registers::kBp] = field_at<uint64_t>(context, arm64_context::kFp);
  return registers;
}

}  // namespace

Table::Table(Dump& dump, const Shape& shape, uint64_t offset, uint64_t count) : entry_size_(shape.entry_size) {
  bytes_ = dump.file->read(offset, std::min<uint64_t>(count, shape.limit) * entry_size_);
  if (size() == count) return;
  dump.warnings.push_back(fmt::format("The dump lists {} {}, of which {} were read: {}.", count, shape.what, size(),
                                      size() == shape.limit ? "that is the limit" : "it is cut off or damaged"));
}

std::optional<FileTime> plausible_time(uint64_t ticks) {
  const FileTime time{static_cast<int64_t>(ticks)};
  return time.ticks > kUnixEpoch.ticks && time.is_valid() ? std::optional(time) : std::nullopt;
}

std::optional<Registers> parse_context(Machine machine, Bytes context) {
  std::optional<Registers> registers;
  if (machine == Machine::kX86) registers = parse_x86_context(context);
  if (machine == Machine::kX64) registers = parse_x64_context(context);
  if (machine == Machine::kArm64) registers = parse_arm64_context(context);
  // The instruction pointer proves nothing: a call through a null pointer leaves it 0.
  const bool is_filled = registers && registers->sp() != 0 && registers->sp() != kernel_header::kUnused64;
  return is_filled ? registers : std::nullopt;
}

Exception exception_from(const ExceptionRecord& record, uint8_t pointer_size) {
  // A 32-bit process's values are sign-extended.
  const uint64_t mask = pointer_size == 4 ? UINT32_MAX : UINT64_MAX;
  Exception exception{.code = record.code, .address = record.address & mask};
  const size_t count = std::min<size_t>(record.parameter_count, record.parameters.size());
  exception.parameters.reserve(count);
  for (size_t index = 0; index < count; ++index) exception.parameters.push_back(record.parameters[index] & mask);
  return exception;
}

void note_pdb(Module& module, Bytes codeview) {
  const std::optional<pe::ImageStamp::Pdb> pdb = pe::read_codeview(codeview);
  if (!pdb) return;
  module.pdb = base_name(pdb->path);
  module.pdb_key = pe::pdb_key(pdb->guid, pdb->age);
}

void note_pdb_from_image(Module& module, const Memory& memory) {
  const DataDirectory directory = read_data_directory(memory, module.base, pe::kDebugDirectory);
  const uint64_t count = std::min<uint64_t>(directory.size / sizeof(pe::DebugEntry), kMaxDebugEntries);
  for (uint64_t index = 0; index < count && module.pdb_key.empty(); ++index) {
    const auto entry = memory.value<pe::DebugEntry>(module.base + directory.rva + index * sizeof(pe::DebugEntry));
    if (!entry || entry->type != pe::kCodeViewDebugType || entry->size > kMaxCodeViewBytes) continue;
    const ByteBuffer record = memory.bytes(module.base + entry->rva, entry->size);
    if (record.size() == entry->size) note_pdb(module, record);
  }
}

std::shared_ptr<const Memory> listed_memory(Dump& dump, std::vector<Extent> extents) {
  auto memory = std::make_shared<ListedMemory>(*dump.file, std::move(extents));
  dump.memory_bytes = std::min(memory->held_bytes(), dump.file->size());
  warn_of_cut_memory(dump, memory->cut_off_bytes());
  return memory;
}

void warn_of_cut_memory(Dump& dump, uint64_t missing_bytes) {
  if (missing_bytes == 0) return;
  dump.warnings.push_back(
      fmt::format("The dump is cut off: {} bytes of the memory that it lists are not in the file.", missing_bytes));
}

}  // namespace etwlens::dump
