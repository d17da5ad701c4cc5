#include "decoder/cab/cabinet.h"

#include <cstdlib>
#include <exception>
#include <memory>

#include <mspack.h>

namespace etwlens::cab {
namespace {

constexpr int kInputBufferBytes = 64 << 10;

// Gives libmspack a ByteSource to read and a Sink to write. No exception may pass through its C frames.
class Expansion : public mspack_system {
 public:
  Expansion(const ByteSource& source, const archive::Sink& sink, Progress& progress)
      : mspack_system{}, source_(source), sink_(sink), progress_(progress) {
    open = [](mspack_system* self, const char*, int) -> mspack_file* {
      return new (std::nothrow) Stream{{}, *static_cast<Expansion*>(self)};
    };
    close = [](mspack_file* file) { delete static_cast<Stream*>(file); };
    read = read_stream;
    write = write_stream;
    seek = seek_stream;
    tell = [](mspack_file* file) { return static_cast<Stream*>(file)->position; };
    message = ignore_message;
    alloc = [](mspack_system*, size_t bytes) { return std::calloc(1, bytes); };
    free = [](void* memory) { std::free(memory); };
    copy = [](void* from, void* to, size_t bytes) { std::memmove(to, from, bytes); };
  }

  [[noreturn]] void fail() const {
    if (failure_) std::rethrow_exception(failure_);
    throw Error(ErrorCode::kUnreadable, "The cabinet is cut off or damaged.", "Copy or download the file again.");
  }

 private:
  struct Stream : mspack_file {
    Expansion& owner;
    off_t position = 0;
  };

  static int read_stream(mspack_file* file, void* into, int bytes) {
    Stream& stream = *static_cast<Stream*>(file);
    return stream.owner.guarded([&] {
      stream.owner.progress_.check();
      const size_t count = stream.owner.source_.read_at(static_cast<uint64_t>(stream.position),
                                                        {static_cast<uint8_t*>(into), static_cast<size_t>(bytes)});
      stream.position += static_cast<off_t>(count);
      return static_cast<int>(count);
    });
  }

  static int write_stream(mspack_file* file, void* from, int bytes) {
    Expansion& owner = static_cast<Stream*>(file)->owner;
    return owner.guarded([&] {
      owner.sink_({static_cast<const uint8_t*>(from), static_cast<size_t>(bytes)});
      return bytes;
    });
  }

  static int seek_stream(mspack_file* file, off_t offset, int mode) {
    Stream& stream = *static_cast<Stream*>(file);
    if (mode == MSPACK_SYS_SEEK_CUR) offset += stream.position;
    if (mode == MSPACK_SYS_SEEK_END) offset += static_cast<off_t>(stream.owner.source_.size());
    if (offset < 0) return -1;
    stream.position = offset;
    return 0;
  }

  static void ignore_message(mspack_file* /*file*/, const char* /*format*/, ...) {}

  template <typename Action>
  int guarded(const Action& action) {
    try {
      return action();
    } catch (...) {
      failure_ = std::current_exception();
      return -1;
    }
  }

  const ByteSource& source_;
  const archive::Sink& sink_;
  Progress& progress_;
  std::exception_ptr failure_;
};

}  // namespace

bool looks_like_cabinet(Bytes start) {
  return as_text(start).starts_with("MSCF");
}

void expand_first_file(const ByteSource& cabinet, uint64_t limit, const archive::Sink& sink, Progress& progress) {
  Expansion expansion(cabinet, sink, progress);
  const std::unique_ptr<mscab_decompressor, void (*)(mscab_decompressor*)> reader(
      mspack_create_cab_decompressor(&expansion), mspack_destroy_cab_decompressor);
  if (!reader) throw std::bad_alloc();
  reader->set_param(reader.get(), MSCABD_PARAM_DECOMPBUF, kInputBufferBytes);
  const auto close = [&reader](mscabd_cabinet* opened) { reader->close(reader.get(), opened); };
  const std::unique_ptr<mscabd_cabinet, decltype(close)> opened(reader->open(reader.get(), ""), close);
  if (!opened || opened->files == nullptr) expansion.fail();
  // What precedes the file in its folder is expanded too, and thrown away.
  archive::check_expanded_size(uint64_t{opened->files->offset} + opened->files->length, limit, "The cabinet");
  if (reader->extract(reader.get(), opened->files, "") != MSPACK_ERR_OK) expansion.fail();
}

}  // namespace etwlens::cab
