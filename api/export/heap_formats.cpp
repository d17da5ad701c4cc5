#include "api/export/heap_formats.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "api/export/csv.h"
#include "api/export/folded.h"
#include "api/export/pprof.h"
#include "api/printable.h"
#include "decoder/heap/blame.h"

namespace etwlens::api {
namespace {

constexpr std::string_view kCsvColumns =
    "kind,verdict,name,leaked_bytes,bytes_delta,blocks_delta,base_bytes,base_blocks,target_bytes,target_blocks";

std::string umdh_change(int64_t base, int64_t target) {
  return fmt::format("{} {:7} ( {:6} - {:6})", target < base ? '-' : '+', std::abs(target - base), target, base);
}

std::string umdh_frame(const heap::Frame& frame) {
  const std::string_view module = frame.module.empty() ? "<no module>" : heap::module_stem(frame.module);
  if (frame.function.empty()) return fmt::format("{}!???+0 : {:X}", module, frame.address.value_or(0));
  const std::string line = frame.file.empty() ? "" : fmt::format(" ({}, {})", frame.file, frame.line);
  return fmt::format("{}!{}+{:X}{}", module, frame.function, frame.offset, line);
}

// The ranges let a reader turn the frames' addresses into offsets.
void write_umdh_modules(const heap::Snapshot& snapshot, const TextSink& sink) {
  for (const heap::Module& module : snapshot.modules) {
    sink(fmt::format("{:16X}-{:16X} DBGHELP: {} - no symbols loaded\n", module.base, module.base + module.size - 1,
                     printable(heap::module_stem(module.name))));
  }
}

std::vector<std::string> folded_names(const heap::Report& report, const heap::Row& row) {
  std::vector<std::string> names;
  for (const heap::Frame& frame : report.frames_of(row)) names.push_back(folded_name(heap::function_label(frame)));
  if (names.empty()) names.push_back(heap::placeholder_of(row.kind));
  return names;
}

std::string csv_fields(const heap::Group& group) {
  return fmt::format("{},{},{},{},{},{},{},{},{},{}", name_of(group.kind), group.verdict ? name_of(*group.verdict) : "",
                     csv_text(printable(group.name)), group.leaked_bytes, group.growth().bytes, group.growth().blocks,
                     group.base.bytes, group.base.blocks, group.target.bytes, group.target.blocks);
}

}  // namespace

void write_umdh_text(const heap::Report& report, const TextSink& sink) {
  write_umdh_modules(*report.snapshots.back(), sink);
  sink("//\n// Written by etwlens. Amounts are decimal.\n//\n\n");
  size_t id = 0;
  for (const heap::Row& row : report.rows) {
    const heap::Usage& base = row.series.front();
    const heap::Usage& target = row.series.back();
    if (base == target) continue;
    if (row.finding != nullptr) sink(fmt::format("// {}\n", name_of(row.finding->judgement.verdict)));
    if (row.kind != heap::RowKind::kStack) sink(fmt::format("// {}\n", heap::placeholder_of(row.kind)));
    sink(fmt::format("{0} {1:6} allocs\tBackTrace{2:X}\n{3}\tBackTrace{2:X}\tallocations\n\n",
                     umdh_change(base.bytes, target.bytes), target.blocks, ++id,
                     umdh_change(base.blocks, target.blocks)));
    for (const heap::Frame& frame : report.frames_of(row)) sink('\t' + printable(umdh_frame(frame)) + '\n');
    sink("\n");
  }
  const int64_t growth = report.growth().bytes;
  sink(fmt::format("Total {0} == {1:6} requested +      0 overhead = {1:6}\n", growth > 0 ? "increase" : "decrease",
                   std::abs(growth)));
}

void write_folded(const heap::Report& report, const TextSink& sink) {
  for (const heap::Row& row : report.rows) {
    if (row.growth().bytes <= 0) continue;
    const std::vector<std::string> names = folded_names(report, row);
    write_folded_stack(std::vector<std::string_view>(names.begin(), names.end()),
                       static_cast<uint64_t>(row.growth().bytes), sink);
  }
}

void write_pprof(const heap::Report& report, const TextSink& sink) {
  const std::vector<PprofWriter::ValueType> values = {{"growth_objects", "count"}, {"growth_space", "bytes"}};
  PprofWriter writer("heap", values, sink);
  std::map<std::string, uint64_t> known_locations;
  const auto location_of = [&](const std::string& place, uint64_t address, const PprofWriter::Line& source) {
    const auto [known, is_new] = known_locations.try_emplace(place);
    if (is_new) known->second = writer.add_location(address, {&source, 1});
    return known->second;
  };
  for (const heap::Row& row : report.rows) {
    if (row.growth() == heap::Usage()) continue;
    std::vector<uint64_t> locations;
    for (const heap::Frame& frame : report.frames_of(row)) {
      locations.push_back(location_of(heap::frame_label(frame), frame.address.value_or(0),
                                      {heap::function_label(frame), frame.file, frame.line}));
    }
    if (locations.empty()) locations.push_back(location_of(placeholder_of(row.kind), 0, {placeholder_of(row.kind)}));
    std::vector<PprofWriter::Label> labels;
    if (row.finding != nullptr) labels.push_back({"verdict", std::string(name_of(row.finding->judgement.verdict))});
    writer.add_sample(locations, std::array{row.growth().blocks, row.growth().bytes}, labels);
  }
  writer.finish();
}

void write_csv(const heap::Report& report, const TextSink& sink) {
  sink(fmt::format("{},frames\n", kCsvColumns));
  for (const heap::Row& row : report.rows) {
    std::string frames;
    for (const heap::Frame& frame : report.frames_of(row)) {
      frames += (frames.empty() ? "" : " < ") + heap::frame_label(frame);
    }
    sink(fmt::format("{},{}\n", csv_fields(heap::group_of(report, row)), csv_text(printable(frames))));
  }
}

void write_csv(std::span<const heap::Group> groups, const TextSink& sink) {
  sink(fmt::format("{},stacks,depth\n", kCsvColumns));
  for (const heap::Group& group : groups) sink(fmt::format("{},{},{}\n", csv_fields(group), group.stacks, group.depth));
}

const HeapFormat* find_heap_format(std::string_view name) {
  const auto format = std::ranges::find(kHeapFormats, name, &HeapFormat::name);
  return format != kHeapFormats.end() ? &*format : nullptr;
}

void require_groups(std::string_view format) {
  if (format == "csv") return;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("The format {} lists stacks, and cannot be grouped.", format),
              "Leave out the group, or choose csv.");
}

}  // namespace etwlens::api
