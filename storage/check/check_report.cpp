#include "storage/check/check_report.h"

#include "decoder/base/error.h"

namespace etwlens::storage {

void CheckReport::examine(const std::string& item, const std::string& remedy, const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kForbidden || error.code() == ErrorCode::kDiskFull) throw;
    damage.push_back({item, error.detail(), remedy});
  }
}

}  // namespace etwlens::storage
