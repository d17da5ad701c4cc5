#include "storage/import/umdh_series.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "storage/queries/heap/umdh.h"

namespace etwlens::storage {
namespace {

constexpr Nanos kNanosPerTick = 100;

}  // namespace

UmdhSeries::UmdhSeries(const std::vector<Unpacked::File>& files, std::optional<heap::NumberBase> base,
                       Progress& progress) {
  std::optional<Error> base_refusal;
  for (const Unpacked::File& file : files) {
    try {
      add(file, base, progress);
    } catch (const Error& error) {
      if (files.size() == 1) throw;
      const Error named(error.code(), fmt::format("{}: {}", file.name, error.detail()), error.remedy());
      if (error.code() != ErrorCode::kInvalidArgument) throw Error(named);
      // Only a diff is refused for its base, and among logs it is not needed.
      members_.push_back({.file = &file, .is_diff = true});
      base_refusal = named;
    }
  }
  if (members_.empty()) {
    throw Error(
        ErrorCode::kUnreadable, "The file begins as UMDH's do, but holds no heap and no row of a diff.",
        "It may be cut off, or UMDH may have failed: it needs gflags /i PROGRAM +ust before the program starts. "
        "With curl use --data-binary @FILE, since -d drops line endings.");
  }
  prefer_logs();
  if (base_refusal && members_.front().is_diff) throw Error(*base_refusal);
  put_in_order();
  for (const Member& member : members_) {
    for (const std::string& warning : member.warnings) warnings_.push_back(member.file->name + ": " + warning);
  }
  if (members_.front().is_diff) {
    warnings_.emplace_back("A UMDH diff lists only the stacks that changed, so its snapshots hold only those.");
  }
}

void UmdhSeries::write(const std::function<void(const Event&)>& sink) const {
  int64_t index = 0;  // keeps files of the same minute apart
  for (const Member& member : members_) {
    const Nanos since_start = has_times_ ? member.time.value_or(start_).since(start_) : 0;
    write_umdh_events(*member.file->source, member.base, since_start / kNanosPerTick + index++, sink);
  }
}

void UmdhSeries::add(const Unpacked::File& file, std::optional<heap::NumberBase> base, Progress& progress) {
  heap::check_umdh_size(file.source->size());
  heap::UmdhFile parsed = heap::parse_umdh(file.source->read(0, file.source->size()), base, progress);
  if (parsed.snapshots.empty()) {
    warnings_.push_back(fmt::format("{} was left out: it holds no heap and no row of a diff.", file.name));
    return;
  }
  if (const std::string& flaw = parsed.snapshots.front().flaw; !flaw.empty()) parsed.warnings.push_back(flaw);
  members_.push_back({&file, parsed.base, parsed.time, parsed.is_diff(), std::move(parsed.warnings)});
}

// A folder of logs often holds their diffs too, which are no steps of the series.
void UmdhSeries::prefer_logs() {
  if (std::ranges::all_of(members_, &Member::is_diff)) return;
  for (const Member& member : members_) {
    if (member.is_diff)
      warnings_.push_back(fmt::format("{} was left out: it is a diff among logs.", member.file->name));
  }
  std::erase_if(members_, [](const Member& member) { return member.is_diff; });
}

void UmdhSeries::put_in_order() {
  has_times_ = std::ranges::all_of(members_, [](const Member& member) { return member.time.has_value(); });
  if (!has_times_) {
    warnings_.emplace_back("A file records no time of day, so the trace starts when it was imported.");
    return;
  }
  std::ranges::stable_sort(members_, {}, [](const Member& member) { return member.time.value_or(FileTime()).ticks; });
  start_ = members_.front().time.value_or(start_);
  warnings_.emplace_back("UMDH gives the machine's local time, to the minute and without a zone. It is shown as UTC.");
}

}  // namespace etwlens::storage
