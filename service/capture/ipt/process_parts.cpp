#include "service/capture/ipt/process_parts.h"

#include "decoder/pe/image_stamp.h"

namespace etwlens::capture {
namespace {

constexpr uint32_t kThreadRights = rights::kThreadGetContext | rights::kThreadQueryLimited | rights::kSynchronize;
constexpr size_t kHeaderPageSize = 4096;

}  // namespace

std::vector<OpenThread> open_threads(const ProbeTables& system, const Target& target) {
  const OwnedHandle process = open_target(system, target, rights::kQuery);
  std::vector<OpenThread> all;
  for (KernelHandle thread = 0;;) {
    const NtStatus status = system.processes.next_thread(thread, process.get(), thread, kThreadRights);
    if (status == kNoMoreEntries) break;
    if (status != NtStatus::kSuccess) throw windows_failure("list the threads of " + target.label(), status);
    all.push_back({{system.processes, thread}, {}});
  }
  std::vector<OpenThread> running;
  for (OpenThread& thread : all) {
    if (system.processes.describe_thread(thread.handle.get(), thread.facts) == Status::kSuccess &&
        !system.processes.has_exited(thread.handle.get())) {
      running.push_back(std::move(thread));
    }
  }
  return running;
}

std::vector<writers::Image> loaded_images(const ProbeTables& system, const Target& target) {
  const OwnedHandle process = open_target(system, target, rights::kQuery | rights::kVmRead);
  std::vector<MappedImage> mapped;
  const Status status = system.processes.list_images(process.get(), mapped);
  if (status != Status::kSuccess) {
    require_running(system, target);
    throw windows_failure("list the modules of " + target.label(), status);
  }
  std::vector<writers::Image> images;
  ByteBuffer header(kHeaderPageSize);
  for (const MappedImage& image : mapped) {
    // One that cannot be read has just been unloaded.
    if (system.processes.read_memory(process.get(), image.base, header) != Status::kSuccess) continue;
    if (const std::optional<pe::ImageStamp> stamp = pe::read_image_stamp(MemorySource(header))) {
      images.push_back({target.pid, image.device_path, image.base, stamp->size, stamp->time_stamp, stamp->checksum});
    }
  }
  return images;
}

}  // namespace etwlens::capture
