#pragma once

#include <optional>
#include <string>

#include "decoder/base/bytes.h"

// Windows' binary values in their usual written forms. Bytes that are not such a value are given as hex.
namespace etwlens::events {

// "10.0.0.1", or for 16 bytes "2001:db8::1" (RFC 5952).
std::string ip_address_text(Bytes address);
// A SOCKADDR: "10.0.0.1:80" or "[fe80::1%12]:80".
std::string socket_address_text(Bytes address);

// The length of the SID that `bytes` starts with, if all of it is there.
std::optional<size_t> sid_size(Bytes bytes);
// "S-1-5-18"
std::string sid_text(Bytes sid);

// A SYSTEMTIME, which has no time zone: "2021-09-09T14:59:35.799".
std::string system_time_text(Bytes time);

}  // namespace etwlens::events
