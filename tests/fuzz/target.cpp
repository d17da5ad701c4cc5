#include "tests/fuzz/target.h"

#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::fuzz {

void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "BROKEN: {}\n", promise);
  std::abort();
}

void require_text(std::string_view text) {
  if (!is_utf8(text)) require(false, fmt::format("text is UTF-8: {}", text));
}

void require_texts(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) require_text(text);
}

bool attempt(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    require(error.code() != ErrorCode::kInternal && !error.remedy().empty(), error.what());
    require_text(error.detail());
    require_text(error.remedy());
    return false;
  }
}

void insist(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    require(false, error.what());
  }
}

}  // namespace etwlens::fuzz
