#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/base/bytes.h"

namespace etwlens::http {

struct Header {
  std::string name;
  std::string value;
};

// Names compare without case. A name that was received twice has its values joined with ", ".
class Headers {
 public:
  Headers() = default;
  Headers(std::initializer_list<Header> headers);

  std::optional<std::string_view> get(std::string_view name) const;
  // Replaces an earlier value. Control characters in the value become spaces, so that no text can start a new header.
  void set(std::string name, std::string value);

  std::vector<Header>::const_iterator begin() const { return headers_.begin(); }
  std::vector<Header>::const_iterator end() const { return headers_.end(); }

 private:
  std::vector<Header> headers_;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

// Takes a body piece by piece. The next piece is not read from the socket until it returns. It may throw Error.
using BodySink = std::function<void(Bytes piece)>;

}  // namespace etwlens::http
