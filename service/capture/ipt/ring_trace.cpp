#include "service/capture/ipt/ring_trace.h"

#include <fmt/core.h>

#include "decoder/ipt/input/payload.h"
#include "service/capture/etw/image_copies.h"
#include "service/capture/ipt/rings.h"
#include "storage/ingest/trace_writer.h"
#include "storage/store.h"

namespace etwlens::capture {
namespace {

using writers::Life;

// The driver gives no times, so everything happens at the moment of reading.
constexpr writers::At kMoment;

void add_images(storage::TraceWriter& writer, etw::MachineApi& machine, const RingCapture& capture,
                etw::ImageCopies& copies) {
  etw::ImageFiles files(machine);
  for (const writers::Image& image : capture.images) {
    writer.add(writers::image_id(kMoment, image));
    if (const std::shared_ptr<const etw::ImageFile> file = files.find(image.path, image)) {
      if (const auto& pdb = file->stamp.pdb) {
        writer.add(writers::image_pdb(kMoment, image, {pdb->path, pdb->guid, pdb->age}));
      }
      copies.note_load(image, file);
    }
    writer.add(writers::image(Life::kRundownStart, kMoment, image));
  }
}

}  // namespace

storage::TraceInfo store_rings(storage::Store& store, etw::MachineApi& machine, const RingCapture& capture,
                               const std::string& name, Progress& progress) {
  const std::vector<ThreadRing> rings = parse_rings(capture.data);
  const uint32_t pid = capture.target.pid;
  const RecordingInfo recording{
      .start = capture.time, .os_build = machine.os_build(), .cpus = machine.cpu_count(), .pointer_size = 8};
  return store.add_trace({name, "intel_pt"}, recording, [&](storage::TraceWriter& writer) {
    RecordingOutcome outcome;
    etw::ImageCopies copies(machine, {.artifacts = &store.artifacts()},
                            [&outcome](const std::string& warning) { outcome.warnings.push_back(warning); });
    writer.add(writers::process(Life::kRundownStart, kMoment, {.pid = pid, .name = capture.target.name}));
    add_images(writer, machine, capture, copies);

    bool is_empty = true;
    for (size_t index = 0; index < rings.size(); ++index) {
      progress.report(index, rings.size());
      const uint32_t tid = rings[index].tid;
      writer.add(writers::thread(Life::kRundownStart, kMoment, {.pid = pid, .tid = tid}));
      const ByteBuffer payload = ring_payload(rings[index], pid, capture.option);
      if (payload.empty()) continue;
      is_empty = false;
      writer.add({.type = ipt::processor_trace_type(), .pid = pid, .tid = tid, .payload = payload});
      copies.copy_touched(payload);
    }
    if (is_empty) {
      outcome.warnings.push_back(fmt::format("No thread of {} has run since tracing began, or none inside the filters.",
                                             capture.target.label()));
    }
    return outcome;
  });
}

}  // namespace etwlens::capture
