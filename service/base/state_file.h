#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "api/json.h"

namespace etwlens {

struct StateFormat {
  std::string_view file_name;
  int version = 0;
};

// A small JSON object in the data folder, with a "version". A file from a newer etwlens is never changed: each function
// but is_newer() throws kConflict for it.
class StateFile {
 public:
  StateFile(const std::string& data_folder, const StateFormat& format);

  const std::string& path() const { return path_; }
  // A file that is missing or damaged is not.
  bool is_newer() const;
  void check_version() const;

  // Does nothing if there is no file. Throws kUnreadable if it is damaged, which it also is if `take` throws.
  void read(const std::function<void(const api::Json& content)>& take) const;
  // Returns when it would survive a power cut.
  void write(const api::Json& content) const;
  // It needs no room on the disk.
  void remove() const;

 private:
  api::Json parse() const;

  std::string path_;
  int version_;
};

}  // namespace etwlens
