#include "api/http/message.h"

#include <algorithm>
#include <utility>

#include "decoder/base/text.h"

namespace etwlens::http {
namespace {

bool is_control(char character) {
  return static_cast<unsigned char>(character) < ' ' || character == '\x7f';
}

}  // namespace

Headers::Headers(std::initializer_list<Header> headers) {
  for (const Header& header : headers) set(header.name, header.value);
}

std::optional<std::string_view> Headers::get(std::string_view name) const {
  for (const Header& header : headers_) {
    if (equals_ignoring_case(header.name, name)) return header.value;
  }
  return std::nullopt;
}

void Headers::set(std::string name, std::string value) {
  std::replace_if(value.begin(), value.end(), is_control, ' ');
  std::erase_if(headers_, [&](const Header& header) { return equals_ignoring_case(header.name, name); });
  headers_.push_back({std::move(name), std::move(value)});
}

}  // namespace etwlens::http
