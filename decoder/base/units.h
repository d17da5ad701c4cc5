#pragma once

#include <string>

#include "decoder/base/time.h"

// Figures for sentences, to about three digits.
namespace etwlens {

// "950 ns", "12.5 ms", "3.20 s", "14.0 min", "2.50 h"
std::string readable_duration(Nanos span);
// "512 bytes", "1.50 KB", "480 MB", in powers of 1,024 as Windows counts
std::string readable_bytes(int64_t bytes);

}  // namespace etwlens
