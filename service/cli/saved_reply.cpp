#include "service/cli/saved_reply.h"

#include <optional>

#include "storage/os/file.h"

namespace etwlens::cli {

void save_reply(const Connection& connection, const http::ClientRequest& request, const std::string& path) {
  std::optional<os::OutputFile> file;
  connection.send(request, [&](const http::ResponseHead&) -> http::BodySink {
    file.emplace(path);
    return [&](Bytes piece) { file->append(piece); };
  });
}

}  // namespace etwlens::cli
