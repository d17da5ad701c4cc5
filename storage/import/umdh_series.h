#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "decoder/heap/umdh.h"
#include "storage/import/unpack.h"

namespace etwlens::storage {

// The UMDH files of one upload, checked and put in order: by time if each has one, and otherwise as they came.
class UmdhSeries {
 public:
  // Throws if none of them holds a log or a diff.
  UmdhSeries(const std::vector<Unpacked::File>& files, std::optional<heap::NumberBase> base, Progress& progress);

  FileTime start() const { return start_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  void write(const std::function<void(const Event&)>& sink) const;

 private:
  struct Member {
    const Unpacked::File* file = nullptr;
    heap::NumberBase base{};
    std::optional<FileTime> time;
    bool is_diff = false;
    std::vector<std::string> warnings;
  };

  void add(const Unpacked::File& file, std::optional<heap::NumberBase> base, Progress& progress);
  void prefer_logs();
  void put_in_order();

  std::vector<Member> members_;
  FileTime start_ = FileTime::now();
  bool has_times_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace etwlens::storage
