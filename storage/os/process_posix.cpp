#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <ctime>

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/base/text.h"
#include "storage/os/failure.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::os {
namespace {

constexpr size_t kMaxEntropyRequest = 256;
constexpr size_t kMaxStatusBytes = 16384;
constexpr uint64_t kKibibyte = 1024;

// From a line such as "VmRSS:    1234 kB".
uint64_t status_bytes(std::string_view status, std::string_view label) {
  const size_t start = status.find(label);
  if (start == std::string_view::npos) return 0;
  status.remove_prefix(start + label.size());
  return parse_unsigned(trim(status.substr(0, status.find("kB")))).value_or(0) * kKibibyte;
}

}  // namespace

void fill_random(MutableBytes into) {
  while (!into.empty()) {
    const size_t count = std::min(into.size(), kMaxEntropyRequest);
    if (::getentropy(into.data(), count) != 0) throw file_error(last_error(), "read", "the random generator");
    into = into.subspan(count);
  }
}

ProcessUsage process_usage() {
  timespec cpu{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  ByteBuffer status(kMaxStatusBytes);
  status.resize(Handle("/proc/self/status", Handle::Mode::kRead).read_some(0, status));
  return {.cpu_time = cpu.tv_sec * kNanosPerSecond + cpu.tv_nsec,
          .memory_bytes = status_bytes(as_text(status), "VmRSS:"),
          .peak_memory_bytes = status_bytes(as_text(status), "VmHWM:")};
}

void return_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

bool is_elevated() {
  return geteuid() == 0;
}

void restrict_library_search() {}

std::string executable_path() {
  std::array<char, PATH_MAX> path{};
  const ssize_t length = ::readlink("/proc/self/exe", path.data(), path.size());
  if (length < 0) throw file_error(last_error(), "find", "this program");
  return {path.data(), static_cast<size_t>(length)};
}

std::optional<std::string> environment(const std::string& name) {
  const char* const value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string default_data_folder() {
  if (const auto data = environment("XDG_DATA_HOME")) return join(*data, "etwlens");
  if (const auto home = environment("HOME")) return join(*home, ".local/share/etwlens");
  throw Error(ErrorCode::kInvalidArgument, "There is no default data folder, because HOME is not set.",
              "Name one with --data-dir or ETWLENS_DATA_DIR.");
}

std::string system_temp_folder() {
  return environment("TMPDIR").value_or("/tmp");
}

void make_new_files_private() {
  ::umask(S_IRWXG | S_IRWXO);
}

}  // namespace etwlens::os
