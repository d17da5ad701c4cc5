#include "service/capture/etw/etw_api.h"

namespace etwlens::etw {

const System* real_system() {
  return nullptr;
}

}  // namespace etwlens::etw
