#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>

#include "api/export/text_sink.h"
#include "decoder/archive/gzip_writer.h"

namespace etwlens::api {

// Writes pprof's gzipped profile.proto as it goes. It keeps only the names.
class PprofWriter {
 public:
  struct ValueType {
    std::string name;
    std::string unit;
  };
  struct Line {
    std::string function;
    std::string file;
    int64_t number = 0;
  };
  struct Label {
    std::string key;
    std::string text;
  };

  // pprof shows the title as the program's file, and the last of the values unless told otherwise.
  PprofWriter(const std::string& title, std::span<const ValueType> values, TextSink sink);
  PprofWriter(const PprofWriter&) = delete;
  PprofWriter& operator=(const PprofWriter&) = delete;

  void set_duration(int64_t nanoseconds);
  // Gives its id. Inlined functions come before the one that they lie in.
  uint64_t add_location(uint64_t address, std::span<const Line> lines);
  // The innermost location comes first.
  void add_sample(std::span<const uint64_t> locations, std::span<const int64_t> values, std::span<const Label> labels);
  void finish();

 private:
  // These two append to the profile, so no message of it may be open.
  int64_t intern(const std::string& text);
  uint64_t function_of(const Line& source);
  void send_if_full();

  archive::GzipWriter gzip_;
  std::string unsent_;
  std::unordered_map<std::string, int64_t> strings_;
  std::map<std::pair<int64_t, int64_t>, uint64_t> functions_;  // by name and file
  uint64_t locations_ = 0;
};

}  // namespace etwlens::api
