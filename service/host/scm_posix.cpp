#include "service/host/scm_api.h"

namespace etwlens::host {

ScmApi* real_scm() {
  return nullptr;
}

DispatcherApi* real_dispatcher() {
  return nullptr;
}

}  // namespace etwlens::host
