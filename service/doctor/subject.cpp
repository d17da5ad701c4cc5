#include "service/doctor/subject.h"

#include <array>
#include <chrono>
#include <cstdio>
#include <thread>

#include "decoder/base/text.h"
#include "storage/os/console.h"
#include "storage/os/file.h"

namespace etwlens::doctor {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kBursts = 20;
constexpr std::chrono::milliseconds kBurst(10);
constexpr size_t kWrittenBytes = 1 << 20;
constexpr size_t kMaxOrderBytes = 64;

void work(const std::string& folder) {
  std::thread([] {
    for (int burst = 0; burst < kBursts; ++burst) {
      const Clock::time_point end = Clock::now() + kBurst;
      while (Clock::now() < end) std::this_thread::yield();
      std::this_thread::sleep_for(kBurst);
    }
  }).join();
  const std::string path = folder + "/subject.bin";
  os::write_file_atomically(path, ByteBuffer(kWrittenBytes));
  os::read_file(path, kWrittenBytes);
}

}  // namespace

void be_subject(const std::string& folder) {
  std::vector<ByteBuffer> kept;
  kept.reserve(kLeakedBlocks);
  for (std::array<char, kMaxOrderBytes> line{}; std::fgets(line.data(), kMaxOrderBytes, stdin) != nullptr;) {
    const std::string order(trim(line.data()));
    if (order == kOrderWork) work(folder);
    for (int64_t block = 0; order == kOrderLeak && block < kLeakedBlocks; ++block) kept.emplace_back(kLeakedBlockBytes);
    os::print(order + '\n');
  }
}

}  // namespace etwlens::doctor
