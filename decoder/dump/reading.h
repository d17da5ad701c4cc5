#pragma once

#include <string_view>

#include "decoder/base/byte_cursor.h"
#include "decoder/dump/dump.h"
#include "decoder/dump/layout.h"

// What the readers of the kinds of dump share.
namespace etwlens::dump {

constexpr size_t kMaxModules = 16'384;
constexpr size_t kMaxThreads = 200'000;
constexpr size_t kMaxMemoryRanges = 1 << 20;
constexpr size_t kMaxPathBytes = 2048;
constexpr size_t kMaxThreadNameBytes = 256;
constexpr size_t kMaxCodeViewBytes = 1024;

// Throws Error(kUnreadable) if the record is too short.
template <typename T>
T field_at(Bytes record, size_t offset) {
  ByteCursor cursor(record, "A record of the dump");
  cursor.seek(offset);
  return cursor.read<T>();
}

template <typename T>
std::optional<T> value_in(const ByteSource& file, uint64_t offset) {
  const ByteBuffer bytes = file.read(offset, sizeof(T));
  return bytes.size() == sizeof(T) ? std::optional(load<T>(bytes.data())) : std::nullopt;
}

// Entries of one size, as many as the file has and the limit allows. It warns of the rest.
class Table {
 public:
  struct Shape {
    std::string_view what;  // "modules"
    size_t entry_size = 0;
    size_t limit = 0;
  };

  Table(Dump& dump, const Shape& shape, uint64_t offset, uint64_t count);

  size_t size() const { return bytes_.size() / entry_size_; }
  Bytes operator[](size_t index) const { return Bytes(bytes_).subspan(index * entry_size_, entry_size_); }

 private:
  size_t entry_size_;
  ByteBuffer bytes_;
};

// Nothing for zero, or a time that no clock showed.
std::optional<FileTime> plausible_time(uint64_t ticks);

// A CONTEXT record needs no more than this to give its registers.
constexpr size_t kContextPrefixSize = 0x110;
// Nothing if it is cut short, or was never filled in.
std::optional<Registers> parse_context(Machine machine, Bytes context);

Exception exception_from(const ExceptionRecord& record, uint8_t pointer_size);

// Takes the PDB's name and key from a CodeView record, if it is one.
void note_pdb(Module& module, Bytes codeview);
// The same from the image's own headers, if they are in memory.
void note_pdb_from_image(Module& module, const Memory& memory);

// Makes the extents a space of the dump, counts its bytes, and warns if they are cut off.
std::shared_ptr<const Memory> listed_memory(Dump& dump, std::vector<Extent> extents);
void warn_of_cut_memory(Dump& dump, uint64_t missing_bytes);

Dump read_minidump(const ByteSource& file);
Dump read_kernel_dump(const ByteSource& file);

}  // namespace etwlens::dump
