#include "storage/queries/cpu/questions.h"
#include "storage/queries/dump/report.h"
#include "storage/queries/heap/question.h"
#include "storage/queries/interrupts/question.h"
#include "storage/queries/io/questions.h"
#include "storage/queries/ipt/question.h"
#include "storage/queries/overview/question.h"
#include "storage/queries/power/questions.h"
#include "storage/queries/waits/question.h"

namespace etwlens::storage {

std::vector<const Question*> questions() {
  return {
      &kDumpQuestion,      &kCpuSamplesQuestion,  &kCpuTimeQuestion,   &kThreadWaitsQuestion, &kThreadWakesQuestion,
      &kWaitChainQuestion, &kSystemCallsQuestion, &kInterruptQuestion, &kIdleQuestion,        &kSpeedQuestion,
      &kLeakQuestion,      &kIptQuestion,         &kNetworkQuestion,   &kDiskQuestion,        &kFileQuestion,
      &kHardFaultQuestion, &kRegistryQuestion,
  };
}

}  // namespace etwlens::storage
