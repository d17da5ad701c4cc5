#include "service/capture/dump/dump_api.h"

namespace etwlens::capture {

std::shared_ptr<DumpApi> real_dump_api() {
  return nullptr;
}

}  // namespace etwlens::capture
