#include "storage/bundle/format.h"

#include <fmt/core.h>

#include "decoder/base/error.h"

namespace etwlens::storage {

void check_bundle_limit(uint64_t amount, uint64_t limit, std::string_view what) {
  if (amount <= limit) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("A bundle cannot have more than {} {}.", limit, what),
              "Export a shorter range, or fewer processes.");
}

void refuse_bundle(std::string_view why) {
  throw Error(ErrorCode::kUnreadable, fmt::format("The bundle is damaged: {}.", why),
              "Copy the file again, or have it exported again.");
}

}  // namespace etwlens::storage
