#include "api/http/url.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::http {
namespace {

constexpr std::string_view kNeverRaw = "\"<>[\\]^`{|}";

bool starts_with_escape(std::string_view text) {
  return text.size() >= 3 && text.substr(1, 2).find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

bool needs_escape(std::string_view rest) {
  const auto byte = static_cast<unsigned char>(rest.front());
  if (byte == '%') return !starts_with_escape(rest);
  return byte <= ' ' || byte > '~' || kNeverRaw.find(rest.front()) != std::string_view::npos;
}

size_t end_of_host(std::string_view url) {
  constexpr std::string_view kAfterScheme = "://";
  const size_t scheme = url.find(kAfterScheme);
  if (scheme == std::string_view::npos || scheme > url.find_first_of("/?")) return 0;
  return std::min(url.find_first_of("/?", scheme + kAfterScheme.size()), url.size());
}

}  // namespace

std::string escape_url(std::string_view url) {
  std::string escaped(url.substr(0, end_of_host(url)));
  for (std::string_view rest = url.substr(escaped.size()); !rest.empty(); rest.remove_prefix(1)) {
    if (needs_escape(rest)) {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(rest.front()));
    } else {
      escaped += rest.front();
    }
  }
  return escaped;
}

bool is_loopback_host(std::string_view host) {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return equals_ignoring_case(host, "localhost") || host == "[::1]" || (is_address && host.starts_with("127."));
}

bool bypasses_proxy(std::string_view host, std::string_view no_proxy) {
  const std::string dotted_host = '.' + to_lower_ascii(host);
  while (!no_proxy.empty()) {
    const size_t comma = std::min(no_proxy.find(','), no_proxy.size());
    const std::string entry = to_lower_ascii(trim(no_proxy.substr(0, comma)));
    no_proxy.remove_prefix(std::min(comma + 1, no_proxy.size()));
    if (entry.empty()) continue;
    if (entry == "*" || dotted_host.ends_with(entry.starts_with('.') ? entry : '.' + entry)) return true;
  }
  return false;
}

}  // namespace etwlens::http
