#include "service/capture/ipt/process_tracer.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::capture {
namespace {

// "app.exe" or "app". A 32-bit process has two of ntdll.dll, and its own is the lower.
const writers::Image& find_module(const std::vector<writers::Image>& images, std::string_view wanted,
                                  const Target& target) {
  const writers::Image* found = nullptr;
  for (const writers::Image& image : images) {
    const std::string_view name = base_name(image.path);
    if (!equals_ignoring_case(name, wanted) && !equals_ignoring_case(name.substr(0, name.rfind('.')), wanted)) continue;
    if (found != nullptr && !equals_ignoring_case(base_name(found->path), name)) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("{} has both {} and {}.", target.label(), base_name(found->path), name),
                  "Give the module's name with its extension.");
    }
    if (found == nullptr || image.base < found->base) found = &image;
  }
  if (found != nullptr) return *found;
  throw Error(ErrorCode::kNotFound, fmt::format("{} has no module \"{}\" loaded.", target.label(), wanted),
              fmt::format("Give a name that `tasklist /m /fi \"pid eq {}\"` lists.", target.pid));
}

std::vector<ipt_sys::Range> driver_ranges(const std::vector<api::IptFilter>& filters) {
  std::vector<ipt_sys::Range> ranges;
  for (const api::IptFilter& filter : filters) {
    if (filter.start >= filter.end) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("The range from {} to {} is empty.", hex_address(filter.start), hex_address(filter.end)),
                  "Give as its end the first address past it.");
    }
    const bool stops = filter.kind == api::IptFilter::Kind::kStopOnEntry;
    ranges.push_back({stops ? ipt_sys::RangeKind::kStop : ipt_sys::RangeKind::kFilter, filter.start, filter.end - 1});
  }
  return ranges;
}

}  // namespace

ProcessTracer::ProcessTracer(const ProbeTables& system, Target target, uint32_t buffer_kb)
    : system_(system),
      target_(std::move(target)),
      buffer_kb_(buffer_kb),
      option_(ring_option(buffer_kb)),
      driver_(system) {}

std::vector<api::IptFilter> ProcessTracer::start(const std::vector<api::IptFilter>& filters) {
  const size_t threads = open_threads(system_, target_).size();
  if (threads * buffer_kb_ > kMaxRingBytes / 1024) {
    throw Error(ErrorCode::kTooLarge,
                fmt::format("Buffers of {} KB for the {} threads of {} would take more than {} MiB.", buffer_kb_,
                            threads, target_.label(), kMaxRingBytes >> 20),
                "Give a smaller buffer_kb, and a filter so that less is written.");
  }
  std::vector<api::IptFilter> placed = with_ranges(filters);
  std::vector<ipt_sys::Range> ranges = driver_ranges(placed);
  driver_.start(target_, option_);
  try {
    replace_ranges(std::move(ranges));
  } catch (const Error&) {
    driver_.stop(target_);
    throw;
  }
  return placed;
}

std::vector<api::IptFilter> ProcessTracer::set_filters(const std::vector<api::IptFilter>& filters) {
  std::vector<api::IptFilter> placed = with_ranges(filters);
  std::vector<ipt_sys::Range> ranges = driver_ranges(placed);
  std::vector<ipt_sys::Range> earlier = ranges_;
  try {
    replace_ranges(std::move(ranges));
  } catch (const Error&) {
    replace_ranges(std::move(earlier));
    throw;
  }
  return placed;
}

void ProcessTracer::filter_new_threads() {
  std::set<ThreadFacts> filtered;
  std::optional<Error> failure;
  for (const OpenThread& thread : open_threads(system_, target_)) {
    try {
      if (!filtered_.contains(thread.facts)) {
        if (!has_begun(thread)) continue;
        driver_.set_ranges(thread.handle.get(), ranges_);
      }
      filtered.insert(thread.facts);
    } catch (const Error& error) {
      if (!system_.processes.has_exited(thread.handle.get())) failure = error;
    }
  }
  filtered_ = std::move(filtered);
  if (failure) throw Error(*failure);
}

bool ProcessTracer::set_thread_tracing(uint32_t tid, bool on) {
  for (const OpenThread& thread : open_threads(system_, target_)) {
    if (thread.facts.tid == tid) return driver_.set_thread_tracing(thread.handle.get(), on);
  }
  throw Error(ErrorCode::kNotFound, fmt::format("{} has no thread {}.", target_.label(), tid),
              "Read its buffers into a trace, and take a tid from that trace's threads.");
}

RingCapture ProcessTracer::read() {
  return {target_, option_, system_.machine.wall_clock(), driver_.read(target_), loaded_images(system_, target_)};
}

std::vector<api::IptFilter> ProcessTracer::with_ranges(std::vector<api::IptFilter> filters) const {
  const auto names_module = [](const api::IptFilter& filter) { return !filter.module.empty(); };
  if (std::ranges::none_of(filters, names_module)) return filters;
  const std::vector<writers::Image> images = loaded_images(system_, target_);
  for (api::IptFilter& filter : filters) {
    if (!names_module(filter)) continue;
    const writers::Image& image = find_module(images, trim(filter.module), target_);
    filter = {filter.kind, std::string(base_name(image.path)), image.base, image.base + image.size};
  }
  return filters;
}

void ProcessTracer::replace_ranges(std::vector<ipt_sys::Range> ranges) {
  if (ranges.empty() && ranges_.empty()) return;
  ranges_ = std::move(ranges);
  filtered_.clear();
  filter_new_threads();
}

// A filter that is set before the thread has reached LdrInitializeThunk is lost, though it may read back.
bool ProcessTracer::has_begun(const OpenThread& thread) const {
  uint64_t address = 0;
  const Status status = system_.processes.instruction_pointer(thread.handle.get(), address);
  if (status != Status::kSuccess) throw windows_failure(fmt::format("look at thread {}", thread.facts.tid), status);
  return address != system_.processes.thread_start_address();
}

}  // namespace etwlens::capture
