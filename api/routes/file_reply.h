#pragma once

#include <memory>
#include <utility>

#include "api/routing/reply.h"
#include "storage/os/file.h"

namespace etwlens::api {

// Streams a finished file, which is removed afterwards.
inline Reply file_reply(std::string_view content_type, std::shared_ptr<os::TempFile> file) {
  return Reply::stream(content_type, [file = std::move(file)](Output& output) {
    constexpr uint64_t kPieceBytes = 1 << 20;
    const os::InputFile content(file->path());
    for (uint64_t offset = 0; offset < content.size(); offset += kPieceBytes) {
      output.write(as_text(content.read(offset, kPieceBytes)));
    }
  });
}

}  // namespace etwlens::api
