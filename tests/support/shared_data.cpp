#include "tests/support/shared_data.h"

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include <zlib.h>

namespace etwlens::testing {
namespace {

std::string folder_from(const char* variable, const char* fallback) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

// zlib passes a file that is not in gzip through unchanged.
std::optional<ByteBuffer> read_expanded(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) return std::nullopt;
  constexpr unsigned kStep = 1U << 20;
  ByteBuffer content;
  for (int got = kStep; got == kStep;) {
    const size_t before = content.size();
    content.resize(before + kStep);
    got = gzread(file.get(), &content[before], kStep);
    if (got < 0) throw std::runtime_error("cannot read " + path);
    content.resize(before + static_cast<size_t>(got));
  }
  return content;
}

}  // namespace

std::optional<ByteBuffer> shared_data(const std::string& name) {
  for (std::string path : {folder_from("ETWLENS_TEST_DATA", ETWLENS_SOURCE_DIR "/../shared/data"),
                           folder_from("ETWLENS_EXTRA_DATA", "")}) {
    if (path.empty()) continue;
    path += '/' + name;
    if (auto content = read_expanded(path)) return content;
    if (auto content = read_expanded(path + ".gz")) return content;
  }
  std::printf("SKIPPED: the reference file %s is absent\n", name.c_str());
  return std::nullopt;
}

}  // namespace etwlens::testing
