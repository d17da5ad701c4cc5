// Decoding Intel PT, against libipt's block decoder. Both run on one thread and add up the blocks that they yield.
#ifdef ETWLENS_HAVE_LIBIPT

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <intel-pt.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/base/parallel.h"
#include "storage/os/file.h"
#include "storage/os/process.h"
#include "tests/bench/report.h"
#include "tests/decoder/ipt/decoding.h"
#include "tests/support/shared_data.h"
#include "tests/support/temp_folder.h"

namespace etwlens::bench {
namespace {

constexpr int kRounds = 9;
constexpr int kWarmRepeats = 50;
constexpr uint64_t kMaxFileBytes = 1 << 30;
constexpr uint64_t kLongTraceBase = 0xFFFFF80566000000;
constexpr uint64_t kHardwareBase = 0x401000;

// The cache of its sections keeps libipt's blocks from one decode to the next.
class Libipt {
 public:
  Libipt(const std::string& code_file, uint64_t base)
      : section_(pt_iscache_add_file(sections_.get(), code_file.c_str(), 0, UINT32_MAX, base)) {
    pt_iscache_set_limit(sections_.get(), UINT64_MAX);
  }

  template <typename Visit>
  void decode(ByteBuffer& trace, Visit visit) {
    pt_config config;
    pt_config_init(&config);
    config.begin = trace.data();
    config.end = trace.data() + trace.size();
    const std::unique_ptr<pt_block_decoder, void (*)(pt_block_decoder*)> decoder(pt_blk_alloc_decoder(&config),
                                                                                 pt_blk_free_decoder);
    pt_image_add_cached(pt_blk_get_image(decoder.get()), sections_.get(), section_, nullptr);
    for (int status = pt_blk_sync_forward(decoder.get()); status >= 0;) {
      if ((status & pts_event_pending) != 0) {
        pt_event event;
        status = pt_blk_event(decoder.get(), &event, sizeof(event));
        continue;
      }
      pt_block block;
      block.ninsn = 0;
      status = pt_blk_next(decoder.get(), &block, sizeof(block));
      if (block.ninsn > 0) visit(block);
    }
  }

  uint64_t count(ByteBuffer& trace) {
    uint64_t instructions = 0;
    decode(trace, [&](const pt_block& block) { instructions += block.ninsn; });
    return instructions;
  }

  bool yields(ByteBuffer& trace, const ipt::Path& path) {
    size_t next = 0;
    bool is_equal = true;
    decode(trace, [&](const pt_block& block) {
      const size_t first = std::exchange(next, next + block.ninsn);
      is_equal = is_equal && next <= path.size() && path[first] == block.ip && path[next - 1] == block.end_ip;
    });
    return is_equal && next == path.size();
  }

 private:
  std::unique_ptr<pt_image_section_cache, void (*)(pt_image_section_cache*)> sections_{pt_iscache_alloc(nullptr),
                                                                                       pt_iscache_free};
  int section_;
};

struct InstructionCounter final : ipt::PathSink {
  uint64_t instructions = 0;

  void on_blocks(std::span<const ipt::Block* const> blocks) override {
    uint64_t sum = 0;
    for (const ipt::Block* block : blocks) sum += block->count;
    instructions += sum;
  }
};

uint64_t count_instructions(Bytes trace, ipt::BlockCache& cache, size_t threads = 1) {
  InstructionCounter counter;
  Progress progress;
  ipt::decode_flow(trace, cache, counter, progress, {.max_threads = threads});
  return counter.instructions;
}

// All that a child process does: DECODER TRACE CODE INSTRUCTIONS.
bool decode_files(const std::vector<std::string>& arguments) {
  ByteBuffer trace = os::read_file(arguments[1], kMaxFileBytes);
  const uint64_t expected = std::stoull(arguments[3]);
  if (arguments[0] == "libipt") return Libipt(arguments[2], kLongTraceBase).count(trace) == expected;
  const ipt::AddressSpace code = ipt::flat_code(os::read_file(arguments[2], kMaxFileBytes), kLongTraceBase);
  ipt::BlockCache cache(code);
  return count_instructions(trace, cache) == expected;
}

struct ProcessTimes {
  double cpu_ms = std::numeric_limits<double>::infinity();
  double elapsed_ms = cpu_ms;
};

double ms_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

// Nothing if it fails.
std::optional<ProcessTimes> time_process(std::vector<std::string> command) {
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& argument) { return argument.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  rusage usage{};
  if (status != 0 || wait4(child, &status, 0, &usage) != child || status != 0) return std::nullopt;
  const auto ms = [](timeval time) { return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) / 1e3; };
  return ProcessTimes{ms(usage.ru_utime) + ms(usage.ru_stime), ms_since(start)};
}

void compare_processes(const testing::TempFolder& folder, size_t instructions, Report& report) {
  const std::string trace = folder.file("bench.pt");
  std::vector<std::vector<std::string>> commands;
  for (const char* decoder : {"libipt", "etwlens"}) {
    commands.push_back({os::executable_path(), decoder, trace, folder.file("code"), std::to_string(instructions)});
  }
  if (const std::optional<std::string> product = os::environment("ETWLENS_BINARY")) {
    const std::string image = fmt::format("{}@{:#x}", folder.file("bench.exe"), kLongTraceBase);
    commands.push_back({*product, "ipt", "decode", trace, "--image", image});
  }
  std::vector<ProcessTimes> best(commands.size());
  for (int round = 0; round < report.rounds(kRounds); ++round) {
    for (size_t index = 0; index < commands.size(); ++index) {
      const std::optional<ProcessTimes> times = time_process(commands[index]);
      if (!times) return report.require(false, "each process decodes the trace");
      best[index] = {std::min(best[index].cpu_ms, times->cpu_ms), std::min(best[index].elapsed_ms, times->elapsed_ms)};
    }
  }
  Report::figure("long trace, whole process: libipt", best[0].cpu_ms, "ms");
  Report::figure("long trace, whole process: ours", best[1].cpu_ms, "ms");
  report.at_least("long trace, whole process: times faster", best[0].cpu_ms / best[1].cpu_ms, 4, "");
  if (best.size() < 3) return;
  // The command uses all cores, and also counts the packets.
  Report::figure("long trace, etwlens ipt decode: times less CPU", best[0].cpu_ms / best[2].cpu_ms, "");
  Report::figure("long trace, etwlens ipt decode: times sooner", best[0].elapsed_ms / best[2].elapsed_ms, "");
}

double best_elapsed_ms(Bytes trace, ipt::BlockCache& cache, size_t threads, int rounds) {
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    count_instructions(trace, cache, threads);
    best = std::min(best, ms_since(start));
  }
  return best;
}

// Each copy begins with a synchronization packet, and ends as tracing is turned off.
ByteBuffer end_to_end(Bytes trace, uint64_t copies) {
  ByteBuffer all;
  for (uint64_t copy = 0; copy < copies; ++copy) all.insert(all.end(), trace.begin(), trace.end());
  return all;
}

void compare_long_trace(Report& report) {
  std::optional<ByteBuffer> original = testing::shared_data("ipt/bench/bench.pt");
  const std::optional<ByteBuffer> file = testing::shared_data("ipt/bench/bench.exe");
  if (!original || !file) return;
  ByteBuffer trace = end_to_end(*original, report.scale());
  const ipt::SharedImage image = ipt::pe_image(*file);
  ipt::AddressSpace code;
  code.place("bench.exe", image, kLongTraceBase);
  ByteBuffer flat(image->size());
  for (size_t at = 0; at < flat.size();) {
    at += std::max<size_t>(1, code.read(kLongTraceBase + at, {&flat[at], flat.size() - at}));
  }
  const testing::TempFolder folder;
  os::write_file_atomically(folder.file("bench.pt"), trace);
  os::write_file_atomically(folder.file("bench.exe"), *file);
  os::write_file_atomically(folder.file("code"), flat);

  Libipt libipt(folder.file("code"), kLongTraceBase);
  ipt::BlockCache cache(code);
  report.require(libipt.yields(*original, ipt::decode(*original, cache).path), "the long trace's paths are equal");
  const uint64_t instructions = count_instructions(*original, cache) * report.scale();
  compare_processes(folder, instructions, report);

  const std::vector<double> ms = report.measure(
      kRounds, {{.action = [&] { libipt.count(trace); }},
                {"long trace, warm", {instructions, "instructions"}, [&] { count_instructions(trace, cache); }}});
  Report::figure("long trace, warm: libipt", ms[0], "ms");
  Report::figure("long trace, warm: times faster", ms[0] / ms[1], "");
  const int rounds = report.rounds(kRounds);
  Report::figure(fmt::format("long trace, warm: gain from {} threads", worker_count()),
                 best_elapsed_ms(trace, cache, 1, rounds) / best_elapsed_ms(trace, cache, SIZE_MAX, rounds), "");
}

void compare_hardware_trace(const std::string& name, Report& report) {
  std::optional<ByteBuffer> trace = testing::shared_data(fmt::format("pt/{}.pt", name));
  const std::optional<ByteBuffer> image = testing::shared_data(fmt::format("pt/{}.bin", name));
  if (!trace || !image) return;
  const testing::TempFolder folder;
  os::write_file_atomically(folder.file("code"), *image);
  Libipt libipt(folder.file("code"), kHardwareBase);
  const ipt::AddressSpace code = ipt::flat_code(*image, kHardwareBase);
  ipt::BlockCache cache(code);
  report.require(libipt.yields(*trace, ipt::decode(*trace, cache).path), fmt::format("{}'s paths are equal", name));

  const auto repeated = [](auto action) -> std::function<void()> {
    return [action] {
      for (int repeat = 0; repeat < kWarmRepeats; ++repeat) action();
    };
  };
  const auto cold = [&] {
    ipt::BlockCache fresh(code);
    count_instructions(*trace, fresh);
  };
  const std::vector<double> ms = best_cpu_ms(
      kRounds, {repeated([&] { libipt.count(*trace); }), repeated([&] { count_instructions(*trace, cache); }),
                repeated([&] { Libipt(folder.file("code"), kHardwareBase).count(*trace); }), repeated(cold)});
  Report::figure(fmt::format("{}, warm: libipt", name), 1e3 * ms[0] / kWarmRepeats, "us");
  Report::figure(fmt::format("{}, warm: ours", name), 1e3 * ms[1] / kWarmRepeats, "us");
  report.at_least(fmt::format("{}, warm: times faster", name), ms[0] / ms[1], 6, "");
  Report::figure(fmt::format("{}, cold: times faster", name), ms[2] / ms[3], "");
}

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  using namespace etwlens::bench;
  if (argc == 5) return decode_files({argv + 1, argv + argc}) ? 0 : 1;
  Report report(argc, argv);
  compare_long_trace(report);
  for (const char* name : {"dr-hello-a", "dr-hello-c"}) {
    if (report.is_usual_size()) compare_hardware_trace(name, report);
  }
  return report.exit_status();
}

#else

int main() {}

#endif
