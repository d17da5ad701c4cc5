#pragma once

#include "storage/queries/overview/question.h"

namespace etwlens::storage {

extern const Question kNetworkQuestion;
extern const Question kDiskQuestion;
extern const Question kFileQuestion;
extern const Question kHardFaultQuestion;
extern const Question kRegistryQuestion;

}  // namespace etwlens::storage
