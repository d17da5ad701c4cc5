#pragma once

#include "storage/queries/overview/question.h"

namespace etwlens::storage {

extern const Question kCpuSamplesQuestion;
extern const Question kCpuTimeQuestion;
extern const Question kThreadWaitsQuestion;
extern const Question kThreadWakesQuestion;
extern const Question kSystemCallsQuestion;

}  // namespace etwlens::storage
