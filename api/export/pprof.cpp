#include "api/export/pprof.h"

#include <vector>

#include <protozero/pbf_writer.hpp>

namespace etwlens::api {
namespace {

using protozero::pbf_tag_type;
using protozero::pbf_writer;

// Field numbers of pprof's profile.proto.
namespace profile {
constexpr pbf_tag_type kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5, kString = 6,
                       kDuration = 10;
}
namespace value_type {
constexpr pbf_tag_type kType = 1, kUnit = 2;
}
namespace sample {
constexpr pbf_tag_type kLocationIds = 1, kValues = 2, kLabel = 3;
}
namespace label {
constexpr pbf_tag_type kKey = 1, kText = 2;
}
namespace mapping {
constexpr pbf_tag_type kId = 1, kFileName = 5, kHasFunctions = 7, kHasFiles = 8, kHasLines = 9, kHasInlined = 10;
}
namespace location {
constexpr pbf_tag_type kId = 1, kMappingId = 2, kAddress = 3, kLine = 4;
}
namespace line {
constexpr pbf_tag_type kFunctionId = 1, kNumber = 2;
}
namespace function {
constexpr pbf_tag_type kId = 1, kName = 2, kFileName = 4;
}

constexpr uint64_t kOnlyMapping = 1;
constexpr size_t kPieceSize = size_t{64} << 10;

}  // namespace

PprofWriter::PprofWriter(const std::string& title, std::span<const ValueType> values, TextSink sink)
    : gzip_([sink = std::move(sink)](Bytes piece) { sink(as_text(piece)); }) {
  intern("");
  pbf_writer whole(unsent_);
  for (const ValueType& value : values) {
    const int64_t name = intern(value.name);
    const int64_t unit = intern(value.unit);
    pbf_writer message(whole, profile::kSampleType);
    message.add_int64(value_type::kType, name);
    message.add_int64(value_type::kUnit, unit);
  }
  const int64_t name = intern(title);
  pbf_writer message(whole, profile::kMapping);
  message.add_uint64(mapping::kId, kOnlyMapping);
  message.add_int64(mapping::kFileName, name);
  // Saying that all is named keeps pprof from looking for the binaries.
  for (const pbf_tag_type has :
       {mapping::kHasFunctions, mapping::kHasFiles, mapping::kHasLines, mapping::kHasInlined}) {
    message.add_bool(has, true);
  }
}

void PprofWriter::set_duration(int64_t nanoseconds) {
  pbf_writer(unsent_).add_int64(profile::kDuration, nanoseconds);
}

uint64_t PprofWriter::add_location(uint64_t address, std::span<const Line> lines) {
  send_if_full();
  std::vector<uint64_t> functions;
  functions.reserve(lines.size());
  for (const Line& source : lines) functions.push_back(function_of(source));

  pbf_writer whole(unsent_);
  pbf_writer message(whole, profile::kLocation);
  message.add_uint64(location::kId, ++locations_);
  message.add_uint64(location::kMappingId, kOnlyMapping);
  message.add_uint64(location::kAddress, address);
  for (size_t index = 0; index < lines.size(); ++index) {
    pbf_writer source(message, location::kLine);
    source.add_uint64(line::kFunctionId, functions[index]);
    source.add_int64(line::kNumber, lines[index].number);
  }
  return locations_;
}

void PprofWriter::add_sample(std::span<const uint64_t> locations, std::span<const int64_t> values,
                             std::span<const Label> labels) {
  send_if_full();
  std::vector<std::pair<int64_t, int64_t>> tags;
  tags.reserve(labels.size());
  for (const Label& tag : labels) {
    const int64_t key = intern(tag.key);
    tags.emplace_back(key, intern(tag.text));
  }

  pbf_writer whole(unsent_);
  pbf_writer message(whole, profile::kSample);
  message.add_packed_uint64(sample::kLocationIds, locations.begin(), locations.end());
  message.add_packed_int64(sample::kValues, values.begin(), values.end());
  for (const auto& [key, text] : tags) {
    pbf_writer tag(message, sample::kLabel);
    tag.add_int64(label::kKey, key);
    tag.add_int64(label::kText, text);
  }
}

void PprofWriter::finish() {
  gzip_.write(as_bytes(unsent_));
  gzip_.finish();
}

int64_t PprofWriter::intern(const std::string& text) {
  const auto [known, is_new] = strings_.try_emplace(text, static_cast<int64_t>(strings_.size()));
  if (is_new) pbf_writer(unsent_).add_string(profile::kString, text);
  return known->second;
}

uint64_t PprofWriter::function_of(const Line& source) {
  const int64_t name = intern(source.function);
  const int64_t file = intern(source.file);
  const auto [known, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
  if (!is_new) return known->second;
  pbf_writer whole(unsent_);
  pbf_writer message(whole, profile::kFunction);
  message.add_uint64(function::kId, known->second);
  message.add_int64(function::kName, name);
  message.add_int64(function::kFileName, file);
  return known->second;
}

void PprofWriter::send_if_full() {
  if (unsent_.size() < kPieceSize) return;
  gzip_.write(as_bytes(unsent_));
  unsent_.clear();
}

}  // namespace etwlens::api
