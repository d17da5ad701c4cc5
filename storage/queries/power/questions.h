#pragma once

#include "storage/queries/overview/question.h"

namespace etwlens::storage {

// These two are in the overview.
extern const Question kIdleQuestion;
extern const Question kSpeedQuestion;

// These tell a route whether its events were recorded. The first stands for both above.
extern const Question kPowerQuestion;
extern const Question kIdleSelectionQuestion;
extern const Question kExitLatencyQuestion;
extern const Question kCStateQuestion;
extern const Question kQosQuestion;

}  // namespace etwlens::storage
