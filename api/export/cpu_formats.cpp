#include "api/export/cpu_formats.h"

#include <array>

#include "api/export/folded.h"
#include "api/export/pprof.h"
#include "storage/queries/cpu/sample_sources.h"
#include "storage/queries/cpu/view.h"

namespace etwlens::api {
namespace {

using storage::CpuGroup;
using storage::CpuMeasure;

// pprof drops a sample that has no location.
constexpr const char* kNoCpuStack = "[no stack]";

std::vector<PprofWriter::ValueType> cpu_value_types(const storage::CpuQuery& query) {
  switch (query.measure) {
    case CpuMeasure::kSamples:
      if (query.source != cpu::kTimerSource) return {{"samples", "count"}};
      return {{"samples", "count"}, {"cpu", "nanoseconds"}};
    case CpuMeasure::kSystemCalls: return {{"calls", "count"}};
    default: return {{"waits", "count"}, {"delay", "nanoseconds"}};
  }
}

uint64_t add_cpu_location(PprofWriter& writer, const storage::CpuLabel& code) {
  const storage::Frame& frame = code.frame.value();
  std::vector<PprofWriter::Line> lines;
  lines.reserve(frame.inlined.size() + 1);
  storage::Frame inner(frame.address, code.module);
  for (const storage::InlinedCall& call : frame.inlined) {
    inner.function = call.function;
    lines.push_back({inner.qualified_function(), call.file, call.line});
  }
  lines.push_back({frame.function.empty() ? code.name : frame.qualified_function(), frame.file, frame.line});
  return writer.add_location(frame.address, lines);
}

void add_cpu_labels(std::vector<PprofWriter::Label>& labels, const storage::CpuLabel& about) {
  if (about.group == CpuGroup::kWaitReason) labels.push_back({"reason", about.name});
  if (about.owner.process != nullptr) labels.push_back({"process", about.owner.process->name});
  if (about.owner.pid != kNoId) labels.push_back({"pid", std::to_string(about.owner.pid)});
  if (about.owner.tid != kNoId) labels.push_back({"tid", std::to_string(about.owner.tid)});
  std::erase_if(labels, [](const PprofWriter::Label& tag) { return tag.text.empty(); });
}

}  // namespace

void write_cpu_folded(storage::TraceReader& reader, const storage::CpuQuery& query, const TextSink& sink) {
  storage::CpuView view(reader, query, CpuGroup::kFunction, CpuGroup::kProcess);
  cpu::Profile& stacks = view.profile();
  cpu::merge_equal_stacks(stacks);
  std::vector<std::string> name_of_label(stacks.label_count);
  std::vector<std::string_view> names;
  for (const cpu::WeightedStack& stack : stacks.stacks) {
    names.clear();
    for (const cpu::Label part : stacks.labels_of(stack)) {
      if (name_of_label[part].empty()) name_of_label[part] = folded_name(view.describe(part).name);
      names.push_back(name_of_label[part]);
    }
    if (stack.weight.amount != 0) write_folded_stack(names, stack.weight.amount, sink);
  }
}

void write_cpu_pprof(storage::TraceReader& reader, const storage::CpuQuery& query, const TextSink& sink) {
  storage::CpuView view(reader, query, CpuGroup::kInstruction, CpuGroup::kThread);
  const TimeRange range = query.filter.range;
  const std::vector<PprofWriter::ValueType> types = cpu_value_types(query);
  const Nanos period = query.measure == CpuMeasure::kSamples ? storage::SamplePeriods(reader).at(range.from) : 1;
  PprofWriter writer(reader.info().name, types, sink);
  writer.set_duration(range.to - range.from);
  const uint64_t nowhere = writer.add_location(0, std::vector<PprofWriter::Line>{{kNoCpuStack}});

  const cpu::Profile& stacks = view.profile();
  std::vector<uint64_t> location_of_label(stacks.label_count);
  for (const cpu::WeightedStack& stack : stacks.stacks) {
    std::vector<uint64_t> locations;
    std::vector<PprofWriter::Label> labels;
    for (const cpu::Label part : stacks.labels_of(stack)) {
      if (view.place(part).kind != storage::CpuPlace::Kind::kCode) {
        add_cpu_labels(labels, view.describe(part));
        continue;
      }
      if (location_of_label[part] == 0) location_of_label[part] = add_cpu_location(writer, view.describe(part));
      locations.push_back(location_of_label[part]);
    }
    if (locations.empty()) locations.push_back(nowhere);
    const std::array values = {static_cast<int64_t>(stack.weight.events),
                               static_cast<int64_t>(stack.weight.amount * static_cast<uint64_t>(period))};
    writer.add_sample(locations, std::span(values).first(types.size()), labels);
  }
  writer.finish();
}

}  // namespace etwlens::api
