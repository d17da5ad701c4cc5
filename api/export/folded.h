#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "api/export/text_sink.h"

// Folded stacks, as flamegraph.pl and speedscope read them: "outer;inner AMOUNT" on each line.
namespace etwlens::api {

// Without what would end a frame or a line.
std::string folded_name(std::string_view name);
// Each is a folded_name(), and the innermost comes first.
void write_folded_stack(std::span<const std::string_view> names, uint64_t amount, const TextSink& sink);

}  // namespace etwlens::api
