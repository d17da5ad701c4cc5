#include "decoder/pdb/records.h"

#include <algorithm>

namespace etwlens::pdb {

Record read_record(ByteCursor& cursor) {
  ByteCursor record(cursor.take(cursor.u16()), kPdbSubject);
  return {record.u16(), record.rest()};
}

std::string_view read_name(ByteCursor& cursor) {
  const std::string_view rest = as_text(ByteCursor(cursor).rest());
  const std::string_view name = rest.substr(0, rest.find('\0'));
  cursor.skip(std::min(name.size() + 1, rest.size()));
  return name;
}

Record RecordReader::at(uint64_t offset) {
  const size_t length = load<uint16_t>(view(offset, sizeof(uint16_t)).data());
  ByteCursor cursor(view(offset, sizeof(uint16_t) + length), kPdbSubject);
  return read_record(cursor);
}

Bytes RecordReader::view(uint64_t offset, size_t size) {
  if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
    window_ = stream_.read(offset, std::max(size, window_size_));
    window_offset_ = offset;
    if (window_.size() < size) damaged("a record runs past the end of its stream");
  }
  return Bytes(window_).subspan(offset - window_offset_, size);
}

}  // namespace etwlens::pdb
