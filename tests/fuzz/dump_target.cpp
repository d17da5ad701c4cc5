#include "decoder/dump/codes.h"
#include "decoder/dump/loggers.h"
#include "decoder/dump/processors.h"
#include "decoder/dump/tasks.h"
#include "decoder/dump/virtual_machine.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/unwind/signature.h"
#include "decoder/unwind/walker.h"
#include "decoder/waits/chains.h"
#include "decoder/waits/dumped.h"
#include "tests/fuzz/dump_seeds.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/target.h"

// The input is a dump, an image and a PDB, all sparse. The last two serve every module.
namespace etwlens::fuzz {
namespace {

constexpr size_t kMaxWalkedThreads = 3;

class GivenFiles final : public unwind::FileSource {
 public:
  GivenFiles(Bytes sparse_image, Bytes sparse_pdb)
      : image_(std::make_shared<ByteBuffer>(from_sparse(sparse_image))), pdb_(from_sparse(sparse_pdb)) {
    if (image_->empty() || !attempt([this] { pe::PeFile{*image_}; })) image_.reset();
    if (pdb_.empty()) return;
    attempt(
        [this] { names_ = std::make_shared<symbols::ModuleSymbols>(std::make_shared<MemorySource>(pdb_), nullptr); });
  }

  const std::shared_ptr<const symbols::ModuleSymbols>& names() const { return names_; }
  std::shared_ptr<const ByteBuffer> image(const dump::Module& /*module*/) override { return image_; }
  std::shared_ptr<const symbols::ModuleSymbols> pdb(const dump::Module& /*module*/) override { return names_; }

 private:
  std::shared_ptr<const ByteBuffer> image_;
  ByteBuffer pdb_;
  std::shared_ptr<const symbols::ModuleSymbols> names_;  // borrows pdb_
};

void describe_dump(const dump::Dump& read) {
  require_texts(read.warnings);
  for (const dump::Module& module : read.modules) require_texts({module.path, module.name(), module.pdb, module.key()});
  if (read.time) require(read.time->is_valid(), "a dump's time has a date");
  if (read.exception) explain(*read.exception);
  if (read.bug_check) explain(*read.bug_check);
  if (const auto machine = detect_virtual_machine(read)) require_texts(machine->evidence);
}

void walk_stacks(const dump::Dump& read, const dump::Tasks& tasks, GivenFiles& files) {
  std::vector<unwind::Start> starts;
  if (read.exception && read.exception->registers) starts.push_back({*read.exception->registers});
  for (const dump::Thread& thread : tasks.threads) {
    if (!thread.registers || starts.size() == kMaxWalkedThreads) continue;
    starts.push_back({*thread.registers, !read.is_kernel() || thread.cpu.has_value(), thread.stack});
  }
  const Progress progress;
  unwind::Walker walker(read, files, progress);
  for (const unwind::Start& start : starts) {
    const unwind::Stack stack = walker.walk(start);
    require(!stack.frames.empty() && stack.frames.size() <= unwind::kMaxStackFrames, "a stack keeps to its limits");
    const unwind::Frame& last = stack.frames.back();
    if (last.module == nullptr) continue;
    const unwind::NamedCall call{last.module->name(), last.module->key(), "", last.address - last.module->base};
    require_text(unwind::make_signature(0, {&call, 1}).text);
  }
}

void read_loggers(const dump::Kernel& kernel) {
  Progress progress;
  const dump::Loggers loggers = find_loggers(kernel, progress);
  require_texts(loggers.warnings);
  for (const dump::Logger& logger : loggers.all) {
    require_text(logger.name);
    const Clock clock = logger.clock(kernel.dump().time.value_or(FileTime{}));
    uint64_t count = 0;
    read_events(kernel.dump(), logger, [&](const Event& event) {
      clock.to_nanos(event.raw_time);
      ++count;
    });
    require(count == logger.events, "a logger has the events that were counted");
  }
}

void look_for_hangs(const dump::Kernel& kernel, const dump::Tasks& tasks) {
  const std::vector<dump::Processor> processors = read_processors(kernel);
  for (const dump::Thread& thread : tasks.threads) {
    require(!thread.cpu || *thread.cpu < processors.size(), "a thread runs on one of the processors");
  }
  find_stall(*kernel.dump().bug_check, processors, std::vector<std::optional<Nanos>>(processors.size(), 0),
             kernel.dump().uptime);
  if (!waits::holds_waits(kernel.dump())) return;
  const waits::Scene scene = waits::read_dumped_scene(kernel, tasks, Progress());
  find_process_cycles(scene, find_chains(scene));
}

void run_dump(Bytes input) {
  const std::vector<ByteBuffer> parts = split_parts(input, 3);
  const ByteBuffer file = from_sparse(parts[0]);
  if (!dump::looks_like_dump(file)) return;
  const MemorySource source(file);
  const dump::Dump read = dump::read_dump(source);
  GivenFiles files(parts[1], parts[2]);
  describe_dump(read);
  const dump::Kernel kernel(read, files.names());
  const dump::Tasks tasks = read_tasks(kernel, Progress());
  for (const dump::Process& process : tasks.processes) require_text(process.name);
  for (const dump::Thread& thread : tasks.threads) require_text(thread.name);
  walk_stacks(read, tasks, files);
  read_loggers(kernel);
  if (read.bug_check) look_for_hangs(kernel, tasks);
}

}  // namespace

const Target kDumpTarget = {"dump", dump_seeds, run_dump};

}  // namespace etwlens::fuzz
