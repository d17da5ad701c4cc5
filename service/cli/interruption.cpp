#include "service/cli/interruption.h"

#include <cstdlib>
#include <mutex>
#include <thread>

#include "service/cli/command.h"
#include "storage/os/console.h"

namespace etwlens::cli {
namespace {

Progress& work_of_this_process() {
  static Progress progress;
  return progress;
}

void watch_for_interruptions() {
  os::catch_stop_requests();
  std::thread([] {
    os::wait_for_stop_request();
    work_of_this_process().cancel();
    os::wait_for_stop_request();
    std::_Exit(static_cast<int>(ExitCode::kInterrupted));
  }).detach();
}

}  // namespace

Progress& interruptible_work() {
  static std::once_flag once;
  std::call_once(once, watch_for_interruptions);
  return work_of_this_process();
}

bool was_interrupted() {
  return work_of_this_process().cancelled();
}

}  // namespace etwlens::cli
