#include "service/cli/command_line.h"
#include "service/cli/commands.h"
#include "storage/os/console.h"
#include "storage/os/process.h"

int main(int argc, char** argv) {
  using namespace etwlens;
  os::restrict_library_search();
  return static_cast<int>(cli::run_command_line(cli::root_command(), os::arguments(argc, argv)));
}
