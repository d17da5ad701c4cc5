#include "service/doctor/program_api.h"

namespace etwlens::doctor {

ProgramApi* real_programs() {
  return nullptr;
}

}  // namespace etwlens::doctor
