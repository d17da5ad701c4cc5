#pragma once

#include <string>

#include "decoder/base/error.h"

// Errors that some callers must tell from the others of their code.
namespace etwlens::sqlite {

// The fault lies in what is stored, and not in what was asked of it.
class DamagedFile : public Error {
 public:
  using Error::Error;
};

// A newer etwlens wrote the file.
class NewerFile : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void throw_damaged(const std::string& detail);
// Throws DamagedFile for a file that is missing, or that is empty and so would pass for a new one.
void require_content(const std::string& path);

}  // namespace etwlens::sqlite
