#pragma once

#include <string>
#include <string_view>

namespace etwlens::api {

// Text as one CSV field. What a spreadsheet would run as a formula gets an apostrophe in front.
std::string csv_text(std::string_view text);

}  // namespace etwlens::api
