#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/heap/tally.h"
#include "decoder/heap/umdh_text.h"

namespace etwlens::heap::umdh {
namespace {

constexpr size_t kMaxHeaps = 100'000;
constexpr size_t kMaxModules = 100'000;

// What follows `label`, if the line has it.
std::optional<std::string_view> after(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  return at != std::string_view::npos ? std::optional(line.substr(at + label.size())) : std::nullopt;
}

// One block or, as the oldest versions write it, several without their addresses.
struct Entry {
  std::optional<uint64_t> address;
  uint64_t blocks = 1;
  uint64_t bytes = 0;
  uint64_t overhead = 0;  // of each block
  std::string_view id;
};

std::optional<Entry> parse_entry(std::string_view line) {
  Scanner scanner(line);
  Entry entry{.bytes = scanner.hex()};
  if (scanner.expect("bytes").accept("in")) {
    entry.blocks = scanner.hex();
    scanner.expect("allocations").expect("(@").hex();
    if (scanner.accept("+")) entry.overhead = scanner.hex();
    scanner.expect(")").expect("by:");
  } else {
    entry.overhead = scanner.expect("+").hex();
    entry.address = scanner.expect("at").hex();
    scanner.expect("by");
  }
  entry.id = scanner.expect("BackTrace").digits();
  const bool is_possible = entry.blocks != 0 && entry.bytes <= Block::kMaxSize && entry.overhead <= Block::kMaxSize;
  return scanner.is_done() && is_possible ? std::optional(entry) : std::nullopt;
}

class LogParser {
 public:
  explicit LogParser(Lines lines) : lines_(lines) {}

  UmdhFile parse() {
    while (lines_.next()) {
      if (lines_.text().starts_with("//")) read_comment();
      if (!lines_.is_chatter() && !read_data()) note_flaw(not_understood(lines_));
    }
    if (snapshot_.heaps.empty()) return {};
    note_missing_end();
    finish_stacks();
    file_.snapshots.push_back(std::move(snapshot_));
    return std::move(file_);
  }

 private:
  // UMDH lists a stack's frames under the first block that has its id.
  struct BackTrace {
    std::vector<std::string_view> frames;
    std::vector<Entry> groups;
  };

  void read_comment() {
    const std::string_view comment = trim(lines_.text().substr(2));
    if (comment.starts_with("UMDH:")) read_header(comment);
    if (comment.starts_with("Process modules enumerated")) is_in_modules_ = false;
    if (is_in_modules_) read_module(comment);
    if (comment.starts_with("Loaded modules")) is_in_modules_ = true;
  }

  void read_header(std::string_view header) {
    if (const auto pid = after(header, "PID=")) {
      const auto number = parse_number(Scanner(*pid).digits(), NumberBase::kDecimal);
      if (number && *number < kNoId) file_.pid = static_cast<uint32_t>(*number);
    }
    if (const auto time = after(header, "Logtime ")) {
      file_.time = FileTime::parse(std::string(time->substr(0, std::string_view("YYYY-MM-DD HH:MM").size())) + ":00Z");
    }
  }

  void read_module(std::string_view line) {
    Scanner scanner(line);
    Module module{.base = scanner.hex(), .size = scanner.hex()};
    module.name = base_name(scanner.rest());
    // The heading "Base Size Module" begins with hex digits too, but has no second number.
    if (!scanner.is_good() || module.name.empty() || modules_.size() == kMaxModules) return;
    if (file_.process_name.empty() && to_lower_ascii(module.name).ends_with(".exe")) file_.process_name = module.name;
    modules_.push_back(std::move(module));
  }

  // False for a line that may have been data.
  bool read_data() {
    const std::string_view line = lines_.text();
    if (const std::optional<Entry> entry = parse_entry(line)) {
      add(*entry);
      return true;
    }
    if (line.starts_with("*-")) return read_heap_mark(line);
    if (trace_ && parse_frame(line)) {
      count_frame(frame_count_);
      if (wants_frames_) traces_[*trace_].frames.push_back(line);
      return true;
    }
    trace_.reset();
    const bool is_legend = line.starts_with("REQUESTED") || line.starts_with("STACK if");
    return is_legend || (!is_in_hogs_ && !after(line, "BackTrace") && !line.starts_with('*'));
  }

  bool read_heap_mark(std::string_view line) {
    trace_.reset();
    if (const auto handle = after(line, "Start of data for heap @")) {
      begin_heap(Scanner(*handle).hex());
      awaits_end_ = true;
    } else if (after(line, "End of data for heap @")) {
      awaits_end_ = is_in_hogs_ = false;
    } else if (const auto hogs = after(line, "Heap "); hogs && after(line, "Hogs")) {
      if (!awaits_end_ || is_in_hogs_) begin_heap(Scanner(*hogs).hex());
      is_in_hogs_ = true;
    } else {
      return false;
    }
    return true;
  }

  void begin_heap(uint64_t handle) {
    note_missing_end();
    if (!handles_.insert(handle).second) refuse_joined_files(lines_);
    if (handles_.size() > kMaxHeaps) {
      throw Error(ErrorCode::kTooLarge, fmt::format("The UMDH log has more than {} heaps.", kMaxHeaps),
                  "Take the log earlier, while the process has fewer heaps.");
    }
    snapshot_.heaps.push_back({.handle = handle});
    awaits_end_ = is_in_hogs_ = false;
  }

  // Until finish_stacks(), a block's stack is an index into traces_.
  void add(const Entry& entry) {
    if (snapshot_.heaps.empty()) {
      begin_heap(0);
      note_flaw("The log has blocks before any heap, so its beginning is missing.");
    }
    is_in_hogs_ = true;
    const auto [known, is_new] = trace_by_id_.try_emplace(entry.id, static_cast<StackIndex>(traces_.size()));
    if (is_new && traces_.size() == kMaxStacks) {
      throw Error(ErrorCode::kTooLarge, fmt::format("The UMDH log has more than {} stacks.", kMaxStacks),
                  "Take the log earlier, while the process has fewer blocks.");
    }
    BackTrace& trace = is_new ? traces_.emplace_back() : traces_[known->second];
    trace_ = known->second;
    wants_frames_ = trace.frames.empty();
    overhead_ += entry.overhead * entry.blocks;
    if (entry.address) {
      snapshot_.heaps.back().blocks.emplace_back(*entry.address, entry.bytes, known->second);
    } else {
      trace.groups.push_back(entry);
      snapshot_.has_totals_only = true;
    }
  }

  void finish_stacks() {
    snapshot_.modules = in_order(std::move(modules_));
    snapshot_.overhead = overhead_;
    StackReader reader(snapshot_);
    Tally tally(snapshot_);
    std::vector<StackIndex> stacks;
    for (const BackTrace& trace : traces_) {
      stacks.push_back(reader.add(trace.frames));
      for (const Entry& group : trace.groups) tally.add(stacks.back(), group.blocks, group.bytes);
    }
    for (Heap& heap : snapshot_.heaps) {
      for (Block& block : heap.blocks) {
        block = Block(block.address(), block.size(), stacks[block.stack()]);
        tally.add(block.stack(), 1, block.size());
      }
    }
  }

  void note_missing_end() {
    if (!awaits_end_) return;
    note_flaw(fmt::format("The log is cut off: heap {} has no \"End of data\" line.",
                          hex_address(snapshot_.heaps.back().handle)));
  }

  void note_flaw(std::string flaw) {
    if (snapshot_.flaw.empty()) snapshot_.flaw = std::move(flaw);
  }

  Lines lines_;
  UmdhFile file_;
  Snapshot snapshot_{.source = Source::kUmdhLog};
  std::vector<Module> modules_;
  std::set<uint64_t> handles_;
  std::vector<BackTrace> traces_;
  std::unordered_map<std::string_view, StackIndex> trace_by_id_;
  std::optional<StackIndex> trace_;  // of the block whose frames may follow
  size_t frame_count_ = 0;
  uint64_t overhead_ = 0;
  bool wants_frames_ = false;
  bool is_in_modules_ = false;
  bool is_in_hogs_ = false;  // the list of a heap's blocks
  bool awaits_end_ = false;  // other tools write logs with neither a start nor an end line
};

}  // namespace

bool is_log_data(std::string_view line) {
  return line.starts_with("*-") || parse_entry(line);
}

UmdhFile parse_log(Lines lines) {
  return LogParser(lines).parse();
}

}  // namespace etwlens::heap::umdh
