#include "storage/os/failure.h"

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::os {

Error file_error(std::error_code cause, std::string_view action, const std::string& path) {
  const std::string message = narrow_to_utf8(as_bytes(cause.message()));
  std::string_view reason = trim(message);
  if (reason.ends_with('.')) reason.remove_suffix(1);
  const std::string detail = fmt::format("Cannot {} {}: {}.", action, narrow_to_utf8(as_bytes(path)), reason);

  if (cause == std::errc::no_space_on_device || cause == std::errc::file_too_large) {
    return {ErrorCode::kDiskFull, "The disk is full. " + detail,
            "Free some space or delete traces that you no longer need, then try again."};
  }
  if (cause == std::errc::no_such_file_or_directory || cause == std::errc::not_a_directory) {
    return {ErrorCode::kNotFound, detail, "Check the path."};
  }
  if (cause == std::errc::permission_denied || cause == std::errc::operation_not_permitted) {
    return {ErrorCode::kForbidden, detail, "Use an account that has access, or an elevated prompt on Windows."};
  }
  return {ErrorCode::kInternal, detail, "Check the disk and whether another program holds the file, then try again."};
}

Error not_a_file(const std::string& path) {
  return {ErrorCode::kInvalidArgument, fmt::format("{} is not a regular file.", path),
          "Name a file. Put a folder's files in a zip, and save a pipe's output first."};
}

Error already_locked(const std::string& path) {
  return {ErrorCode::kConflict, fmt::format("Another etwlens is using this data folder: it holds {}.", path),
          "Use the one that is running, stop it first, or choose another folder with --data-dir."};
}

Error reader_has_gone() {
  return {ErrorCode::kCancelled, "The program that read the output has ended.", "Write to a file to keep all of it."};
}

Error not_private(const std::string& path, std::string_view reason) {
  return {ErrorCode::kForbidden, fmt::format("The folder {} cannot be kept private: {}.", path, reason),
          "Choose a folder that does not exist yet with --data-dir, or make this one yours alone."};
}

}  // namespace etwlens::os
