#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "api/http/message.h"
#include "api/json.h"

namespace etwlens::api {

// JSON needs no charset, but Windows PowerShell reads it as Latin-1 without one.
constexpr std::string_view kJsonType = "application/json; charset=utf-8";
constexpr std::string_view kTextType = "text/plain; charset=utf-8";
constexpr std::string_view kBytesType = "application/octet-stream";

// Where a streamed reply goes. It buffers, so small writes are cheap. Throws kCancelled once the client has gone.
class Output {
 public:
  virtual ~Output() = default;
  virtual void write(std::string_view text) = 0;
  // Sends what is buffered now.
  virtual void flush() {}
};

// What a handler returns. A failure is not one: throw Error.
struct Reply {
  // Runs on the same worker once the handler has returned. An Error that it throws within the first 64 KB, unless
  // flushed, is sent as a problem; a later one cuts the connection.
  using Producer = std::function<void(Output& output)>;

  Reply() = default;  // no content
  // Implicit, so that a handler can return its JSON.
  Reply(const Json& json);
  // Also for JSON that is text already.
  static Reply content(std::string_view content_type, std::string body);
  static Reply stream(std::string_view content_type, Producer producer);

  // Makes browsers and `curl -OJ` save it.
  Reply download_as(std::string_view file_name) &&;

  std::optional<int> status;  // if not the route's
  http::Headers headers;
  std::string body;
  Producer producer;
};

}  // namespace etwlens::api
