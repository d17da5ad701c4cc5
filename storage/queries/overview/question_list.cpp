#include "storage/queries/interrupts/question.h"
#include "storage/queries/overview/question.h"
#include "storage/queries/power/questions.h"

namespace etwlens::storage {

std::vector<const Question*> questions() {
  return {&kInterruptQuestion, &kIdleQuestion, &kSpeedQuestion};
}

}  // namespace etwlens::storage
