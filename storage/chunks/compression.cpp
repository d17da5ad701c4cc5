#include "storage/chunks/compression.h"

#include <list>
#include <memory>
#include <mutex>

#include <zstd.h>

#include "storage/chunks/damage.h"

namespace etwlens::storage {
namespace {

constexpr int kCompressionLevel = 1;
constexpr uint64_t kMaxPlainBytes = 1U << 30;

// Contexts are costly to make, so those that are idle are kept. They are not thread_local, because MinGW frees such a
// variable before it runs its destructor.
class Contexts {
 public:
  Contexts() {
    const std::lock_guard lock(idle().mutex);
    if (idle().pairs.empty()) {
      own_.emplace_back();
    } else {
      own_.splice(own_.end(), idle().pairs, idle().pairs.begin());
    }
    if (compression() == nullptr || decompression() == nullptr) throw std::bad_alloc();
  }
  Contexts(const Contexts&) = delete;
  Contexts& operator=(const Contexts&) = delete;
  ~Contexts() {
    const std::lock_guard lock(idle().mutex);
    idle().pairs.splice(idle().pairs.begin(), own_);
  }

  ZSTD_CCtx* compression() const { return own_.front().compression.get(); }
  ZSTD_DCtx* decompression() const { return own_.front().decompression.get(); }

 private:
  struct Pair {
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compression{ZSTD_createCCtx(), ZSTD_freeCCtx};
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompression{ZSTD_createDCtx(), ZSTD_freeDCtx};
  };
  struct Idle {
    std::mutex mutex;
    std::list<Pair> pairs;
  };

  static Idle& idle() {
    static Idle instance;
    return instance;
  }

  std::list<Pair> own_;  // a list of one, so that giving it back cannot fail
};

}  // namespace

ByteBuffer compress(Bytes plain) {
  const Contexts contexts;
  ZSTD_CCtx* const context = contexts.compression();
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  const size_t room = ZSTD_compressBound(plain.size());
  const auto packed = std::make_unique_for_overwrite<uint8_t[]>(room);  // NOLINT(*-avoid-c-arrays)
  const size_t size = ZSTD_compress2(context, packed.get(), room, plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // with that much room, nothing else can fail
  return {packed.get(), packed.get() + size};
}

ByteBuffer decompress(Bytes packed) {
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > kMaxPlainBytes) throw_damaged_trace();
  ByteBuffer plain(size);
  const Contexts contexts;
  ZSTD_DCtx* const context = contexts.decompression();
  if (ZSTD_decompressDCtx(context, plain.data(), plain.size(), packed.data(), packed.size()) != size) {
    throw_damaged_trace();
  }
  return plain;
}

}  // namespace etwlens::storage
