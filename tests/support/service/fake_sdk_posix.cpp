#include "tests/support/service/fake_windows.h"

namespace etwlens::testing {

std::unique_ptr<etw::EtwApi> behind_real_binding(etw::EtwApi& /*fake*/) {
  return nullptr;
}

}  // namespace etwlens::testing
