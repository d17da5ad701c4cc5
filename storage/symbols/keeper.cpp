#include "storage/symbols/keeper.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/archive/gzip.h"
#include "decoder/base/text.h"
#include "decoder/cab/cabinet.h"
#include "decoder/pdb/identity.h"
#include "decoder/pe/image_stamp.h"
#include "decoder/pe/pe_file.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/os/folder.h"
#include "storage/symbols/cache.h"
#include "storage/symbols/store_layout.h"

namespace etwlens::storage {
namespace {

constexpr size_t kSignatureBytes = 64;
constexpr int kMaxWrappings = 2;  // a server may send a cabinet in gzip

std::string key_in(const ByteSource& content, SymbolFile::Kind kind) {
  if (kind == SymbolFile::Kind::kImage) {
    const std::optional<pe::ImageStamp> stamp = pe::read_image_stamp(content);
    if (stamp) return pe::image_key(stamp->time_stamp, stamp->size);
  } else if (pdb::looks_like_pdb(content.read(0, kSignatureBytes))) {
    return pdb::read_identity(content).key;
  }
  throw Error(ErrorCode::kUnreadable, kind == SymbolFile::Kind::kImage ? "It is not a PE image." : "It is not a PDB.",
              "Replace the file. If it came from a server, check that no proxy or sign-in page answers in its place.");
}

bool can_write_in(const std::string& store) {
  try {
    os::create_folder(store);
    const os::TempFile trial(store);
    return true;
  } catch (const Error&) {
    return false;
  }
}

SymbolKeeper::Sink appending_to(os::TempFile& file, uint64_t limit) {
  return [&file, limit](Bytes piece) {
    if (file.size() + piece.size() > limit) {
      throw Error(ErrorCode::kTooLarge, fmt::format("It has more than {} bytes.", limit),
                  "If that is the size of the cache, raise symbols.max_cache_bytes.");
    }
    file.append(piece);
  };
}

// Nothing if it is not compressed.
std::optional<os::TempFile> expanded(const os::TempFile& file, uint64_t limit, Progress& progress) {
  const os::InputFile packed(file.path());
  const ByteBuffer start = packed.read(0, kSignatureBytes);
  const bool is_cabinet = cab::looks_like_cabinet(start);
  if (!is_cabinet && archive::detect(start) != archive::Format::kGzip) return std::nullopt;
  os::TempFile plain(os::parent_folder(file.path()));
  if (is_cabinet) {
    cab::expand_first_file(packed, limit, appending_to(plain, limit), progress);
  } else {
    archive::expand_gzip(packed, limit, appending_to(plain, limit), progress);
  }
  return plain;
}

}  // namespace

void check_build(const ByteSource& content, const SymbolFile& file) {
  const std::string key = key_in(content, file.kind);
  if (equals_ignoring_case(key, file.key)) return;
  throw Error(ErrorCode::kConflict, fmt::format("It is of another build: its key is {}, not {}.", key, file.key),
              "Supply the file of the build that ran, by upload or with --symbol-path.");
}

std::optional<std::string> SymbolKeeper::keep(const SymbolFile& file, const std::string& store, const Supplier& supply,
                                              Progress& progress) {
  const bool uses_cache = store.empty() || !can_write_in(store);
  const std::string& folder = uses_cache ? settings_.cache_folder : store;
  uint64_t limit = file.kind == SymbolFile::Kind::kPdb ? kMaxPdbBytes : kMaxArtifactBytes;
  if (uses_cache) limit = std::min(limit, settings_.max_cache_bytes);

  os::create_folder(folder);
  std::optional<os::TempFile> received(folder);
  if (!supply(appending_to(*received, limit))) return std::nullopt;
  for (int wrapping = 0; wrapping < kMaxWrappings; ++wrapping) {
    if (std::optional<os::TempFile> plain = expanded(*received, limit, progress)) received.emplace(std::move(*plain));
  }
  check_build(os::InputFile(received->path()), file);

  std::string path = path_in_store(folder, file);
  const std::lock_guard lock(mutex_);
  os::create_folder(os::parent_folder(path));
  received->keep_as(path);
  if (uses_cache) trim_symbol_cache(folder, settings_.max_cache_bytes, path);
  return path;
}

}  // namespace etwlens::storage
