#pragma once

#include <string>
#include <string_view>

namespace etwlens::http {

// Escapes what a URL may not hold raw, and a % that starts no escape. Brackets stay around an IPv6 host.
std::string escape_url(std::string_view url);

// "localhost", "[::1]" or an address in 127.0.0.0/8.
bool is_loopback_host(std::string_view host);

// Whether a no_proxy list, such as "example.org, .corp" or "*", covers the host.
bool bypasses_proxy(std::string_view host, std::string_view no_proxy);

}  // namespace etwlens::http
