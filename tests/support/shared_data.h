#pragma once

#include <optional>
#include <string>

#include "decoder/base/bytes.h"

namespace etwlens::testing {

// A file of the reference data beside the checkout (../shared/data, or ETWLENS_TEST_DATA), or of the folder that
// ETWLENS_EXTRA_DATA names. A stored NAME.gz is expanded. If it is absent, prints "SKIPPED" and gives nothing.
std::optional<ByteBuffer> shared_data(const std::string& name);

}  // namespace etwlens::testing
