#pragma once

#include <functional>
#include <string_view>

namespace etwlens::api {

// Takes a file piece by piece.
using TextSink = std::function<void(std::string_view)>;

}  // namespace etwlens::api
