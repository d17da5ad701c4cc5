#include "storage/state/modules.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "decoder/base/text.h"
#include "decoder/pe/pe_file.h"
#include "storage/state/lifetimes.h"

namespace etwlens::storage {
namespace {

using events::StateChange;

constexpr uint32_t kIdlePid = 0;
constexpr uint32_t kSystemPid = 4;

struct TimedImage {
  std::optional<ProcessId> space;
  Nanos ts = 0;
  events::ImageRecord image;
};

// A session's drivers are reported under the pid that loaded them. On 32-bit Windows a process may reach to 3 GB.
bool is_kernel_image(const events::ImageRecord& image, uint32_t pointer_size) {
  if (pointer_size != 4) return image.base >> 63 != 0;
  return image.base >= (image.pid == kIdlePid || image.pid == kSystemPid ? 0x8000'0000 : 0xC000'0000);
}

std::vector<TimedImage> load_records(sqlite::Database& database, const ProcessTimeline& processes,
                                     uint32_t pointer_size) {
  std::vector<TimedImage> records;
  for (auto row = database.prepare("SELECT * FROM image_records"); row.step();) {
    TimedImage record{.ts = row.integer(1),
                      .image = {.change = row.integer<StateChange>(2),
                                .pid = row.integer<uint32_t>(0),
                                .base = row.integer<uint64_t>(3),
                                .size = row.integer<uint64_t>(4),
                                .time_stamp = row.integer<uint32_t>(5),
                                .path = row.text(6),
                                .pdb = row.text(7),
                                .pdb_key = row.text(8)}};
    if (!is_kernel_image(record.image, pointer_size)) {
      const Process* const process = processes.at(record.image.pid, record.ts);
      if (process == nullptr) continue;
      record.space = process->id;
    }
    records.push_back(std::move(record));
  }
  std::ranges::sort(records, {}, [](const TimedImage& record) {
    return std::tie(record.space, record.image.base, record.ts, record.image.change, record.image.path);
  });
  return records;
}

void note_identity(Module& module, const events::ImageRecord& image) {
  if (image.time_stamp != 0 && image.size == module.size) {
    module.key = pe::image_key(image.time_stamp, static_cast<uint32_t>(image.size));
  }
  if (!image.pdb_key.empty() && module.pdb_key.empty()) {
    module.pdb = base_name(image.pdb);
    module.pdb_key = image.pdb_key;
  }
}

Module module_from(const TimedImage& record) {
  return {.process = record.space,
          .pid = record.space ? record.image.pid : kIdlePid,
          .base = record.image.base,
          .size = record.image.size,
          .name = std::string(base_name(record.image.path)),
          .path = record.image.path};
}

// Turns the records of one base in one address space, in order of time, into modules.
class BaseFolder {
 public:
  std::vector<Module> fold(std::span<const TimedImage> records) && {
    for (const TimedImage& record : records) {
      if (record.image.change != StateChange::kDetail) add_change(record);
    }
    for (const TimedImage& record : records) {
      // Filtering a trace can remove the image records and leave the identities.
      if (modules_.empty() && record.image.size != 0) begin(record);
    }
    for (const TimedImage& record : records) {
      if (record.image.change == StateChange::kDetail && !modules_.empty())
        note_identity(owner_at(record.ts), record.image);
    }
    return std::move(modules_);
  }

 private:
  void add_change(const TimedImage& record) {
    if (modules_.empty() || !continues(modules_.back(), record)) begin(record);
    Module& module = modules_.back();
    note_change(module, record.image.change, record.ts);
    if (module.end) module.mapped.to = *module.end + 1;  // the unload event's own stack may run through it
    note_identity(module, record.image);
  }

  bool continues(const Module& module, const TimedImage& record) const {
    // An unloaded image is in no later rundown, so one that is there was loaded again.
    const StateChange change = record.image.change == StateChange::kRundown ? StateChange::kEnd : record.image.change;
    return module.size == record.image.size && equals_ignoring_case(module.name, base_name(record.image.path)) &&
           fits_lifetime(module, first_records_.back(), change, record.ts);
  }

  void begin(const TimedImage& record) {
    Module module = module_from(record);
    if (record.image.change == StateChange::kStart || !modules_.empty()) module.mapped.from = record.ts;
    if (!modules_.empty()) modules_.back().mapped.to = std::min(modules_.back().mapped.to, record.ts);
    modules_.push_back(std::move(module));
    first_records_.push_back(record.ts);
  }

  Module& owner_at(Nanos ts) {
    const auto later = static_cast<size_t>(std::ranges::upper_bound(first_records_, ts) - first_records_.begin());
    return modules_[later == 0 ? 0 : later - 1];
  }

  std::vector<Module> modules_;
  std::vector<Nanos> first_records_;
};

}  // namespace

ModuleTimeline::ModuleTimeline(sqlite::Database& database, const ProcessTimeline& processes, uint32_t pointer_size,
                               const events::DriveMap& drives) {
  const std::vector<TimedImage> records = load_records(database, processes, pointer_size);
  for (auto first = records.begin(); first != records.end();) {
    const auto last = std::find_if(first, records.end(), [&first](const TimedImage& record) {
      return record.space != first->space || record.image.base != first->image.base;
    });
    for (Module& module : BaseFolder().fold({first, last})) {
      module.path = drives.to_dos(module.path);
      const uint64_t end = module.base + std::min(module.size, ~module.base);
      const bool same_space = !modules_.empty() && modules_.back().process == module.process;
      reach_.push_back(same_space ? std::max(reach_.back(), end) : end);
      modules_.push_back(std::move(module));
    }
    first = last;
  }
}

const Module* ModuleTimeline::at(const Process* process, uint64_t address, Nanos ts) const {
  const Module* const own = process != nullptr ? find(process->id, address, ts) : nullptr;
  return own != nullptr ? own : find(std::nullopt, address, ts);
}

const Module* ModuleTimeline::find(std::optional<ProcessId> space, uint64_t address, Nanos ts) const {
  const auto after = std::ranges::upper_bound(modules_, std::pair(space, address), {}, [](const Module& module) {
    return std::pair(module.process, module.base);
  });
  const Module* latest = nullptr;  // if an unload was lost, the later of two overlapping modules is the true one
  for (auto index = static_cast<size_t>(after - modules_.begin()); index-- > 0;) {
    const Module& module = modules_[index];
    if (module.process != space || reach_[index] <= address) break;
    if (!module.contains(address) || !module.mapped.contains(ts)) continue;
    if (latest == nullptr || module.mapped.from > latest->mapped.from) latest = &module;
  }
  return latest;
}

const Module* ModuleTimeline::recorded_at(const Process* process, uint64_t base, Nanos ts) const {
  const auto place_of = [](const Module& module) {
    return std::tuple(module.process, module.base, module.mapped.from);
  };
  for (const auto& space :
       {process != nullptr ? std::optional(process->id) : std::nullopt, std::optional<ProcessId>()}) {
    const auto after = std::ranges::upper_bound(modules_, std::tuple(space, base, ts), {}, place_of);
    if (after != modules_.begin() && (after - 1)->process == space && (after - 1)->base == base) return &*(after - 1);
  }
  return nullptr;
}

std::vector<const Module*> ModuleTimeline::mapped_at(const Process* process, Nanos ts) const {
  std::vector<const Module*> mapped;
  const auto add_space = [&](std::optional<ProcessId> space) {
    auto module = std::ranges::lower_bound(modules_, space, {}, &Module::process);
    for (; module != modules_.end() && module->process == space; ++module) {
      if (find(space, module->base, ts) == &*module) mapped.push_back(&*module);
    }
  };
  if (process != nullptr) add_space(process->id);
  add_space(std::nullopt);
  return mapped;
}

}  // namespace etwlens::storage
