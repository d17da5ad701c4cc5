#pragma once

#include "storage/queries/overview/question.h"

namespace etwlens::storage {

extern const Question kLeakQuestion;

}  // namespace etwlens::storage
