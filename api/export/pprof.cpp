#include <map>
#include <memory>
#include <new>

#include <protozero/pbf_writer.hpp>
#include <zlib.h>

#include "api/export/heap_formats.h"
#include "decoder/heap/blame.h"

namespace etwlens::api {
namespace {

using protozero::pbf_tag_type;
using protozero::pbf_writer;

// Field numbers of pprof's profile.proto.
namespace profile {
constexpr pbf_tag_type kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5, kString = 6;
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
constexpr pbf_tag_type kId = 1, kFileName = 5, kHasFunctions = 7;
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

class ProfileWriter {
 public:
  ProfileWriter() {
    intern("");
    add_sample_type("growth_objects", "count");
    add_sample_type("growth_space", "bytes");
    // Saying that the functions are named keeps pprof from looking for the binaries.
    const int64_t name = intern("heap");
    pbf_writer message(profile_, profile::kMapping);
    message.add_uint64(mapping::kId, kOnlyMapping);
    message.add_int64(mapping::kFileName, name);
    message.add_bool(mapping::kHasFunctions, true);
  }

  void add_sample(const heap::Report& report, const heap::Row& row) {
    std::vector<uint64_t> locations;
    for (const heap::Frame& frame : report.frames_of(row)) {
      locations.push_back(location_of(heap::frame_label(frame), heap::function_label(frame), frame));
    }
    if (locations.empty()) locations.push_back(location_of(placeholder_of(row.kind), placeholder_of(row.kind), {}));
    const int64_t key = intern("verdict");
    const int64_t verdict = intern(row.finding != nullptr ? std::string(name_of(row.finding->judgement.verdict)) : "");
    const std::array values = {row.growth().blocks, row.growth().bytes};

    pbf_writer message(profile_, profile::kSample);
    message.add_packed_uint64(sample::kLocationIds, locations.begin(), locations.end());
    message.add_packed_int64(sample::kValues, values.begin(), values.end());
    if (row.finding == nullptr) return;
    pbf_writer tag(message, sample::kLabel);
    tag.add_int64(label::kKey, key);
    tag.add_int64(label::kText, verdict);
  }

  std::string& bytes() { return bytes_; }

 private:
  // These three append to the profile, so no message of it may be open.
  int64_t intern(const std::string& text) {
    const auto [known, is_new] = strings_.try_emplace(text, static_cast<int64_t>(strings_.size()));
    if (is_new) profile_.add_string(profile::kString, text);
    return known->second;
  }

  uint64_t function_of(const std::string& name, const std::string& file) {
    const auto [known, is_new] = functions_.try_emplace(name, functions_.size() + 1);
    if (!is_new) return known->second;
    const int64_t name_index = intern(name);
    const int64_t file_index = intern(file);
    pbf_writer message(profile_, profile::kFunction);
    message.add_uint64(function::kId, known->second);
    message.add_int64(function::kName, name_index);
    message.add_int64(function::kFileName, file_index);
    return known->second;
  }

  uint64_t location_of(const std::string& place, const std::string& function_name, const heap::Frame& frame) {
    const auto [known, is_new] = locations_.try_emplace(place, locations_.size() + 1);
    if (!is_new) return known->second;
    const uint64_t function_id = function_of(function_name, frame.file);
    pbf_writer message(profile_, profile::kLocation);
    message.add_uint64(location::kId, known->second);
    message.add_uint64(location::kMappingId, kOnlyMapping);
    message.add_uint64(location::kAddress, frame.address.value_or(0));
    pbf_writer source(message, location::kLine);
    source.add_uint64(line::kFunctionId, function_id);
    source.add_int64(line::kNumber, frame.line);
    return known->second;
  }

  void add_sample_type(const std::string& type, const std::string& unit) {
    const int64_t type_index = intern(type);
    const int64_t unit_index = intern(unit);
    pbf_writer message(profile_, profile::kSampleType);
    message.add_int64(value_type::kType, type_index);
    message.add_int64(value_type::kUnit, unit_index);
  }

  std::string bytes_;
  pbf_writer profile_{bytes_};
  std::map<std::string, int64_t> strings_;
  std::map<std::string, uint64_t> functions_;
  std::map<std::string, uint64_t> locations_;
};

void write_gzipped(std::string& bytes, const TextSink& sink) {
  constexpr int kGzipWrapper = 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipWrapper, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> closer(&stream, deflateEnd);
  std::string piece(kPieceSize, '\0');
  size_t fed = 0;
  for (int status = Z_OK; status == Z_OK;) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(bytes.data() + fed);
      stream.avail_in = static_cast<uInt>(std::min(kPieceSize, bytes.size() - fed));
      fed += stream.avail_in;
    }
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    status = deflate(&stream, fed == bytes.size() ? Z_FINISH : Z_NO_FLUSH);
    sink(std::string_view(piece).substr(0, piece.size() - stream.avail_out));
  }
}

}  // namespace

void write_pprof(const heap::Report& report, const TextSink& sink) {
  ProfileWriter writer;
  for (const heap::Row& row : report.rows) {
    if (row.growth() != heap::Usage()) writer.add_sample(report, row);
  }
  write_gzipped(writer.bytes(), sink);
}

}  // namespace etwlens::api
