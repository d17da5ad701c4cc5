#include "decoder/etl/reader.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/etl/timebase.h"

namespace etwlens::etl {
namespace {

void check_limit(size_t count, size_t limit, std::string_view what) {
  if (count <= limit) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("The recording has more than {} {}.", limit, what),
              "Import fewer files at a time.");
}

// Says which file an error is about, if there are several.
template <typename Action>
void naming(const NamedSource& file, size_t file_count, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (file_count == 1) throw;
    throw Error(error.code(), fmt::format("{}: {}", file.name, error.detail()), error.remedy());
  }
}

std::string describe(const NamedSource& file, const LogfileHeader& header) {
  return fmt::format("{} (build {}, {} processors, booted {})", file.name, header.os_build, header.cpus,
                     header.boot.ticks != 0 ? header.boot.to_string() : "at an unknown time");
}

void check_same_boot(const std::vector<NamedSource>& files, const std::vector<LogfileHeader>& headers) {
  for (size_t second = 1; second < files.size(); ++second) {
    for (size_t first = 0; first < second; ++first) {
      if (!are_from_different_boots(headers[first], headers[second])) continue;
      throw Error(ErrorCode::kUnreadable,
                  fmt::format("{} and {} are from different machines or boots, so they are not one recording.",
                              describe(files[first], headers[first]), describe(files[second], headers[second])),
                  "Import each recording on its own.");
    }
  }
}

}  // namespace

Reader::Reader(std::vector<NamedSource> files) {
  if (files.empty()) throw Error(ErrorCode::kInvalidArgument, "There is no file to read.", "Give an .etl file.");
  check_limit(files.size(), kMaxFiles, "files");
  std::vector<LogfileHeader> headers;
  for (const NamedSource& file : files) {
    naming(file, files.size(), [&] { headers.push_back(LogfileHeader::read(*file.source)); });
  }
  check_same_boot(files, headers);
  const Timebase timebase = Timebase::join(headers);
  info_ = timebase.info;
  for (size_t index = 0; index < files.size(); ++index) {
    naming(files[index], files.size(), [&] { add_file(files[index], headers[index], timebase.clock_of_file[index]); });
  }
  for (size_t lane = 0; lane < lanes_.size(); ++lane) {
    if (lanes_[lane].advance()) turns_.push_back({time_of(lanes_[lane].event()), lane});
  }
  std::sort(turns_.begin(), turns_.end());
}

void Reader::add_file(const NamedSource& file, const LogfileHeader& header, uint16_t clock) {
  BufferIndex index = BufferIndex::build(*file.source, header);
  buffer_count_ += index.count;
  check_limit(buffer_count_, kMaxBuffers, "buffers");
  check_limit(lanes_.size() + index.by_cpu.size(), kMaxLanes, "processors, summed over its files");

  RecordingOutcome outcome{header.events_lost, header.buffers_lost + index.unreadable, header.warnings};
  outcome.warnings.insert(outcome.warnings.end(), index.warnings.begin(), index.warnings.end());
  files_.push_back({file.name, std::move(outcome), lanes_.size(), 1 + index.by_cpu.size()});
  // The header's buffer has a lane of its own, as it need not be older than its processor's other buffers.
  lanes_.emplace_back(*file.source, header, clock, std::vector<BufferPlace>(1));
  for (auto& [cpu, buffers] : index.by_cpu) lanes_.emplace_back(*file.source, header, clock, std::move(buffers));
  bytes_total_ += file.source->size();
}

const Event* Reader::next() {
  if (turns_.empty()) return nullptr;
  if (std::exchange(started_, true)) {
    const size_t lane = turns_.front().lane;
    if (lanes_[lane].advance()) {
      replace_first_turn({time_of(lanes_[lane].event()), lane});
    } else {
      const Turn last = turns_.back();
      turns_.pop_back();
      if (turns_.empty()) return nullptr;
      replace_first_turn(last);
    }
  }
  return &lanes_[turns_.front().lane].event();
}

int64_t Reader::time_of(const Event& event) const {
  return info_.clocks.size() == 1 ? event.raw_time : info_.clocks[event.clock].to_nanos(event.raw_time);
}

// Cheaper than a pop and a push, since the same lane often stays first.
void Reader::replace_first_turn(Turn turn) {
  size_t place = 0;
  for (size_t child = 1; child < turns_.size(); child = 2 * place + 1) {
    if (child + 1 < turns_.size() && turns_[child + 1] < turns_[child]) ++child;
    if (turn < turns_[child]) break;
    turns_[place] = turns_[child];
    place = child;
  }
  turns_[place] = turn;
}

RecordingOutcome Reader::outcome() const {
  RecordingOutcome total;
  for (const File& file : files_) {
    uint64_t damaged = 0;
    uint64_t malformed = 0;
    for (const Lane& lane : std::span(lanes_).subspan(file.first_lane, file.lane_count)) {
      damaged += lane.damaged_buffers();
      malformed += lane.malformed_items();
    }
    total.events_lost += file.outcome.events_lost;
    total.buffers_lost += file.outcome.buffers_lost + damaged;
    const auto warn = [&](const std::string& text) {
      total.warnings.push_back(files_.size() == 1 ? text : fmt::format("{}: {}", file.name, text));
    };
    for (const std::string& text : file.outcome.warnings) warn(text);
    if (damaged > 0) warn(fmt::format("Buffers with a damaged record were read only up to it ({}).", damaged));
    if (malformed > 0) warn(fmt::format("Events with damaged extended items were kept as raw bytes ({}).", malformed));
  }
  return total;
}

uint64_t Reader::bytes_done() const {
  if (turns_.empty()) return bytes_total_;
  uint64_t done = 0;
  for (const Lane& lane : lanes_) done += lane.bytes_done();
  return std::min(done, bytes_total_);
}

}  // namespace etwlens::etl
