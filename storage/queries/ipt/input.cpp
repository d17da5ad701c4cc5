#include "storage/queries/ipt/input.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/ipt/code/touched_modules.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/queries/ipt/events.h"
#include "storage/store.h"
#include "storage/symbols/library.h"
#include "storage/trace/own_files.h"

namespace etwlens::storage {
namespace {

// Each holds the blocks of one process, or of the kernel alone, between two loads of a module.
constexpr size_t kMaxSharedCodes = 32;

ipt::Payload payload_of(const StoredEvent& event) {
  const Event record = event.record();
  if (!ipt::is_processor_trace(record.type)) {
    throw Error(ErrorCode::kNotFound,
                fmt::format("Event {} is {}, not a ProcessorTrace event.", event.id(), event.type().name),
                "Take an id from GET /api/v1/traces/{id}/ipt, or from etwlens ipt decode FILE --view events.");
  }
  const std::optional<ipt::Payload> payload = ipt::Payload::parse(record.payload);
  if (!payload) {
    throw Error(ErrorCode::kUnreadable, fmt::format("The header of event {} does not fit its length.", event.id()),
                "Choose another ProcessorTrace event.");
  }
  return *payload;
}

// An image of another process or time would otherwise go to its preferred base, where it never ran.
bool is_loaded_only_elsewhere(const GivenImage& given, const ipt::AddressSpace& space, const ModuleTimeline& timeline) {
  const std::optional<pe::PeFile>& pe = given.image->pe();
  if (given.base || !pe) return false;
  const auto is_this_build = [key = pe->identity().key](const auto& module) {
    return equals_ignoring_case(module.key, key);
  };
  return std::ranges::none_of(space.modules(), is_this_build) && std::ranges::any_of(timeline.all(), is_this_build);
}

std::shared_ptr<const ipt::DumpCode> code_in_dump(std::shared_ptr<const dump::Dump> dump) {
  auto code = std::make_shared<ipt::DumpCode>();
  code->modules.reserve(dump->modules.size());
  for (const dump::Module& module : dump->modules) {
    code->modules.push_back({module.name(), module.base, module.size, module.key(), module.pdb, module.pdb_key});
  }
  std::ranges::stable_sort(code->modules, {}, &ipt::Module::base);
  code->read = [dump = std::move(dump)](uint64_t address, MutableBytes into) {
    return dump->memory->read(address, into);
  };
  return code;
}

// Blocks that came from an upload must not outlast it, and those from a trace's own images serve no other trace.
std::string describe_uploads(Store& store, const TraceReader& reader) {
  std::string text = os::exists(own_images_folder(reader.path())) ? reader.path() : store.folder();
  for (const Artifact& artifact : store.artifacts().list()) {
    if (artifact.kind == ArtifactKind::kImage) text += fmt::format(" {}", artifact.id);
  }
  return text;
}

std::string code_key(std::string key, const ipt::AddressSpace& space) {
  for (const ipt::Module& module : space.modules()) {
    key += fmt::format("\n{:x} {:x} {} {:?}", module.base, module.size, module.key, module.name);
  }
  return key;
}

}  // namespace

IptInput::IptInput(IptRecording recording, Progress& progress) : recording_(std::move(recording)) {
  if (const std::optional<bool> is_on = recording_.import_optimization) {
    optimization_ = *is_on ? ipt::ImportOptimization::kOn : ipt::ImportOptimization::kOff;
    return;
  }
  trial_ = recording_.code->try_both_ways(trace(), progress);
  if (trial_) optimization_ = trial_->verdict();
}

// With optimization, a call into a missing image is a gap. Without, it takes the next TIP, which may not be its own.
ipt::ImportOptimization IptInput::way() const {
  return trial_ && trial_->is_undecided() ? ipt::ImportOptimization::kOn : optimization_;
}

bool IptInput::is_forced_wrongly(Progress& progress) const {
  if (!recording_.import_optimization) return false;
  const std::optional<ipt::OptimizationTrial> trial = recording_.code->try_both_ways(trace(), progress);
  return trial && trial->verdict() != optimization_ && trial->verdict() != ipt::ImportOptimization::kEither;
}

ipt::FlowSummary IptInput::decode(ipt::PathSink& sink, Progress& progress, const ipt::FlowOptions& options) const {
  return ipt::decode_flow(trace(), recording_.code->blocks(way()), sink, progress, options);
}

Frame IptInput::frame_at(uint64_t address) const {
  const ipt::Module* const module = code().module_at(address);
  if (recording_.images) return recording_.images->frame(module, address);
  return module != nullptr ? Frame(address, module->name, module->base) : Frame(address, nullptr);
}

std::shared_ptr<const symbols::ModuleSymbols> IptInput::symbols_of(const ipt::Module& module) const {
  return recording_.images ? recording_.images->symbols_of(module) : nullptr;
}

IptRecording lone_ipt_recording(ByteBuffer trace, const std::vector<GivenImage>& images,
                                std::optional<bool> import_optimization) {
  ipt::AddressSpace space;
  for (const GivenImage& given : images) space.place(given.name, given.image, given.base);
  return {std::move(trace), std::make_shared<ipt::SharedCode>(space), nullptr, import_optimization};
}

IptSource::IptSource(Store& store, TraceReader& reader, const IptCodeOptions& options)
    : reader_(reader),
      images_(std::make_shared<IptImages>(store.symbols().for_trace(reader.path()), reader.progress(),
                                          options.wait_for_downloads)),
      given_(options.given),
      import_optimization_(options.import_optimization),
      uploads_(describe_uploads(store, reader)),
      codes_(kMaxSharedCodes) {
  if (options.images.size() > kMaxIptImages) {
    throw Error(ErrorCode::kTooLarge, fmt::format("One decode takes at most {} images.", kMaxIptImages),
                "Leave out the images that the path does not run through.");
  }
  for (const ipt::Placement& placement : options.images) {
    const Artifact artifact = store.artifacts().find(placement.name);
    given_.push_back(
        {std::string(base_name(artifact.name)), images_->load(store.artifacts(), artifact), placement.base});
  }
  if (!options.dump.empty()) dump_ = code_in_dump(open_dump(store.read(options.dump, reader.progress())));
}

IptRecording IptSource::recording(const StoredEvent& event) {
  const ipt::Payload payload = payload_of(event);
  ByteBuffer trace = payload.unwrap();
  // A path that stays in the kernel has the same code in every process.
  const Process* const process = ipt::touches_user_space(trace) ? event.process() : nullptr;
  const Mapped mapped = reader_.index().modules.mapped_at(process, trigger_time(event, payload));
  return {std::move(trace), codes_.get(mapped, [&] { return assemble(mapped); }), images_, import_optimization_};
}

IptInput IptSource::input(EventId id) {
  return {recording(reader_.event(id)), reader_.progress()};
}

std::shared_ptr<ipt::SharedCode> IptSource::assemble(const Mapped& mapped) const {
  std::vector<ipt::Module> modules;
  modules.reserve(mapped.size());
  for (const Module* module : mapped) {
    modules.push_back({module->name, module->base, module->size, module->key, module->pdb, module->pdb_key});
  }
  const auto find_image = [images = images_](const ipt::Module& module) { return images->find(module); };
  ipt::AddressSpace space(std::move(modules), find_image);
  if (dump_) space.use_dump(dump_);
  for (const GivenImage& given : given_) {
    if (!is_loaded_only_elsewhere(given, space, reader_.index().modules))
      space.place(given.name, given.image, given.base);
  }
  if (dump_ || !given_.empty()) return std::make_shared<ipt::SharedCode>(space);
  static ipt::BlockPool pool;  // for later requests, such as the next page of a view
  return std::make_shared<ipt::SharedCode>(space, pool.store_for(code_key(uploads_, space)));
}

}  // namespace etwlens::storage
