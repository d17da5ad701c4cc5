#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace etwlens {

enum class ErrorCode {
  kInvalidArgument,  // a parameter is unknown or malformed
  kUnauthorized,
  kForbidden,
  kNotFound,
  kConflict,    // the thing exists, but its state does not allow this
  kTooLarge,    // a stated limit of size or count was passed
  kUnreadable,  // the bytes or the query cannot be understood
  kDeadline,
  kCancelled,
  kBusy,
  kUnsupported,  // this machine cannot do it
  kDiskFull,
  kInternal,
};

// A failed operation. A single bad event is not one: it is counted, and work goes on.
class Error : public std::runtime_error {
 public:
  // Both texts are whole sentences for a user: the cause, and what to do next.
  Error(ErrorCode code, const std::string& detail, std::string remedy)
      : std::runtime_error(detail), code_(code), remedy_(std::move(remedy)) {}

  ErrorCode code() const { return code_; }
  std::string detail() const { return what(); }
  const std::string& remedy() const { return remedy_; }

 private:
  ErrorCode code_;
  std::string remedy_;
};

}  // namespace etwlens
