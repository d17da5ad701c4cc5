#include "service/capture/waits/wait_api.h"

namespace etwlens::capture {

std::shared_ptr<WaitApi> real_wait_api() {
  return nullptr;
}

}  // namespace etwlens::capture
