#include "storage/chunks/compression.h"

#include <memory>

#include <zstd.h>

#include "decoder/base/error.h"

namespace etwlens::storage {
namespace {

constexpr int kLevel = 1;
constexpr uint64_t kMaxPlainBytes = 1U << 30;

// Contexts are costly to make, so each thread keeps one of each.
struct Contexts {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compression{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompression{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

Contexts& thread_contexts() {
  thread_local Contexts contexts;
  if (!contexts.compression || !contexts.decompression) throw std::bad_alloc();
  return contexts;
}

}  // namespace

ByteBuffer compress(Bytes plain) {
  ZSTD_CCtx* const context = thread_contexts().compression.get();
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  const size_t room = ZSTD_compressBound(plain.size());
  const auto packed = std::make_unique_for_overwrite<uint8_t[]>(room);  // NOLINT(*-avoid-c-arrays)
  const size_t size = ZSTD_compress2(context, packed.get(), room, plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // with that much room, nothing else can fail
  return {packed.get(), packed.get() + size};
}

ByteBuffer decompress(Bytes packed) {
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > kMaxPlainBytes) throw_damaged_chunk();
  ByteBuffer plain(size);
  ZSTD_DCtx* const context = thread_contexts().decompression.get();
  if (ZSTD_decompressDCtx(context, plain.data(), plain.size(), packed.data(), packed.size()) != size) {
    throw_damaged_chunk();
  }
  return plain;
}

void throw_damaged_chunk() {
  throw Error(ErrorCode::kUnreadable, "The trace's file in the data folder is damaged.",
              "Restore the file from a backup, or delete the trace and import it again.");
}

}  // namespace etwlens::storage
