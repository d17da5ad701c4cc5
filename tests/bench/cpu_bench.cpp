// A flame graph over made-up samples, against importing them.
#include <random>

#include <fmt/core.h>

#include "decoder/cpu/call_tree.h"
#include "decoder/writers/etl_writer.h"
#include "decoder/writers/kernel_events.h"
#include "storage/queries/cpu/usage.h"
#include "storage/queries/cpu/view.h"
#include "tests/bench/report.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

using writers::Life;

constexpr int kRounds = 3;
constexpr size_t kSamples = 1'000'000;
// More would pass a profile's limit of distinct stacks.
constexpr size_t kMostProfiledSamples = 4'000'000;
constexpr size_t kMostBytesPerSample = 300;
constexpr size_t kNodes = 2000;

constexpr uint16_t kCpus = 16;
constexpr uint32_t kProcesses = 20;
constexpr uint32_t kThreads = 200;
constexpr uint32_t kModules = 20;
constexpr uint32_t kFunctions = 20'000;
constexpr uint32_t kCallSites = 4;
constexpr uint64_t kFunctionSize = 256;
constexpr uint64_t kFunctionsPerModule = kFunctions / kModules;
constexpr uint64_t kModuleSize = align_up(kFunctionsPerModule * kFunctionSize, 64 << 10);
constexpr uint64_t kFirstBase = 0x7FFB'0000'0000;

uint64_t address_of(uint32_t function) {
  return kFirstBase + function / kFunctionsPerModule * kModuleSize + function % kFunctionsPerModule * kFunctionSize;
}

int64_t raw_time_of(size_t sample) {
  return static_cast<int64_t>(1 + sample * 10'000 / kCpus);
}

// A walk of 8 to 39 calls down one fixed call graph, in which a function's first call site is by far its likeliest.
std::vector<uint64_t> random_walk(std::mt19937_64& random, uint32_t function) {
  std::vector<uint64_t> frames(8 + random() % 32);
  for (size_t depth = frames.size(); depth-- > 1;) {
    const auto site = static_cast<uint32_t>(random() % 8 == 0 ? random() % kCallSites : 0);
    frames[depth] = address_of(function) + uint64_t{32} * (site + 1);
    function = (function * kCallSites + site + 1) * 2'654'435'761U / 64 % kFunctions;
  }
  frames[0] = address_of(function) + 4 * (random() % 8);
  return frames;
}

ByteBuffer sampled_file(size_t samples) {
  ByteBuffer file;
  file.reserve(samples * kMostBytesPerSample);
  writers::EtlWriter writer({.cpus = kCpus, .buffer_size = 1 << 20}, writers::into_memory(file));
  for (uint32_t pid = 1; pid <= kProcesses; ++pid) {
    writer.write(process(Life::kRundownStart, {}, {pid, fmt::format("app{}.exe", pid)}));
    for (uint32_t module = 0; module < kModules; ++module) {
      writer.write(image(Life::kRundownStart, {},
                         {pid, fmt::format("C:\\{}.dll", module), kFirstBase + module * kModuleSize, kModuleSize}));
    }
  }
  for (uint32_t tid = 1; tid <= kThreads; ++tid)
    writer.write(thread(Life::kRundownStart, {}, {1 + tid % kProcesses, tid}));
  std::mt19937_64 random(1);
  for (size_t index = 0; index < samples; ++index) {
    const writers::At at{raw_time_of(index), static_cast<uint16_t>(index % kCpus)};
    const auto tid = static_cast<uint32_t>(1 + random() % (1 + random() % kThreads));
    const std::vector<uint64_t> frames = random_walk(random, tid % kProcesses);
    writer.write(sample(at, tid, frames.front()));
    writer.write(stack_walk(at, {at.time, 1 + tid % kProcesses, tid}, frames));
  }
  writer.finish();
  return file;
}

class SampledTrace {
 public:
  explicit SampledTrace(size_t samples)
      : profiled(std::min(samples, kMostProfiledSamples)), file_(sampled_file(samples)) {}

  void import() { id_ = store_.import(file_, {.name = std::to_string(++imports_)}).id; }

  // All that the route does but write JSON.
  void draw() {
    storage::TraceReader reader = store_.read(id_);
    storage::CpuView view(reader, query_, storage::CpuGroup::kFunction, storage::CpuGroup::kProcess);
    const cpu::CallTree tree = cpu::call_tree(view.profile(), kNodes, reader.progress());
    for (const cpu::TreeNode& node : std::span(tree.nodes).subspan(1)) view.describe(node.label);
    drawn = tree.nodes.front().total.amount - view.summary().counts.without_stack;
    distinct_stacks = view.profile().stacks.size();
  }

  void rank(storage::CpuGroup group) {
    storage::TraceReader reader = store_.read(id_);
    storage::rank_cpu_labels(storage::CpuView(reader, query_, group).profile(), storage::CpuOrder::kSelf, 0);
  }

  void chart(size_t buckets) {
    storage::TraceReader reader = store_.read(id_);
    cpu_usage(reader, {}, {reader.info().span(), buckets}, storage::UsageEvidence::kSamples,
              storage::ScheduleGroup::kProcess);
  }

  size_t profiled;
  uint64_t drawn = 0;
  size_t distinct_stacks = 0;

 private:
  storage::CpuQuery query_{.filter = {.range = {.to = Clock().to_nanos(raw_time_of(profiled))}}};
  ByteBuffer file_;
  testing::TestStore store_;
  std::string id_;
  int imports_ = 0;
};

int run(Report report) {
  const size_t samples = kSamples * report.scale();
  SampledTrace large(samples);
  const Work all{samples, "samples"};
  const Work profiled{large.profiled, "samples"};
  const Work held{.amount = large.profiled, .unit = "samples", .is_held = true};
  std::vector<Job> jobs = {{"import", all, [&] { large.import(); }},
                           {"flame graph", held, [&] { large.draw(); }},
                           {"top functions", held, [&] { large.rank(storage::CpuGroup::kFunction); }},
                           {"top processes", profiled, [&] { large.rank(storage::CpuGroup::kProcess); }},
                           {"use over time, in 1000 buckets", all, [&] { large.chart(1000); }},
                           {"use over time, in 10 buckets", all, [&] { large.chart(10); }}};
  std::optional<SampledTrace> small;
  if (report.is_usual_size()) {
    small.emplace(kSamples / 10).import();
    jobs.push_back({.action = [&] { small->draw(); }});
  }
  const std::vector<double> ms = report.measure(kRounds, jobs);
  fmt::print("\n{} made-up samples with {} distinct stacks\n", large.profiled, large.distinct_stacks);
  report.require(large.drawn == large.profiled, "every sample is in the graph with its stack");
  if (small) {
    report.at_most("flame graph against import", ms[1] / ms[0], 1, "times");
    report.at_most("against a tenth of the samples", ms[1] / ms.back(), 12, "times");
  }
  return report.exit_status();
}

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  return etwlens::bench::run({argc, argv});
}
