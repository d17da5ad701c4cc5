#pragma once

#include "storage/queries/overview/question.h"

namespace etwlens::storage {

// Its finding is the system calls that failed and whose paths were recorded.
extern const Question kIptQuestion;

}  // namespace etwlens::storage
