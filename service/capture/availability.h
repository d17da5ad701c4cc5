#pragma once

#include "api/capture_status.h"

namespace etwlens::service {

// Each source of a live session, with why it cannot be recorded here.
api::CaptureStatus capture_status();

}  // namespace etwlens::service
