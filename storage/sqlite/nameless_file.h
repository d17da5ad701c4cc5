#pragma once

#include <memory>

#include "decoder/base/bytes.h"

struct sqlite3_file;  // NOLINT(readability-identifier-naming): SQLite names it

namespace etwlens::sqlite {

// Plain bytes in a file like SQLite's own temporary ones: it lies in the system's temporary folder, and vanishes even
// after a crash.
class NamelessFile {
 public:
  NamelessFile();

  void append(Bytes bytes);
  // Only what has been appended.
  void read(uint64_t offset, MutableBytes into) const;

 private:
  struct Close {
    void operator()(sqlite3_file* file) const;
  };

  void check(int result) const;

  std::unique_ptr<sqlite3_file, Close> file_;
  int64_t size_ = 0;
};

}  // namespace etwlens::sqlite
