#include "storage/bundle/needed_images.h"

#include "decoder/ipt/code/touched_modules.h"
#include "decoder/ipt/input/payload.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

NeededImages::NeededImages(Store& store, TraceReader& reader)
    : progress_(reader.progress()), source_(store, reader, {.wait_for_downloads = true}) {}

void NeededImages::add(const StoredEvent& event) {
  if (!ipt::Payload::parse(event.record().payload)) return;
  IptRecording recording = source_.recording(event);
  recording.code = watched_.get(recording.code, [&] { return watched_code(recording); });
  const IptInput input(std::move(recording), progress_);
  ipt::PathSink no_path;
  input.decode(no_path, progress_);
  for (const auto& touch : ipt::touched_modules(input.trace(), input.code(), progress_).modules) {
    input.code().image_of(*touch.module);
  }
}

// With blocks of its own: those that the source keeps from earlier requests would be used without asking.
std::shared_ptr<ipt::SharedCode> NeededImages::watched_code(const IptRecording& recording) {
  const auto find_and_note = [this, images = recording.images](const ipt::Module& module) {
    ipt::SharedImage image = images->find(module);
    const std::scoped_lock lock(mutex_);
    images_.try_emplace({module.name, module.key}, image);
    return image;
  };
  const ipt::AddressSpace& space = recording.code->space(ipt::ImportOptimization::kOff);
  return std::make_shared<ipt::SharedCode>(ipt::AddressSpace(space.modules(), find_and_note));
}

}  // namespace etwlens::storage
