#include <array>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "storage/os/console.h"
#include "storage/os/failure.h"
#include "storage/os/process.h"

namespace etwlens::os {
namespace {

int descriptor_of(Stream stream) {
  return stream == Stream::kOutput ? STDOUT_FILENO : STDERR_FILENO;
}

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

std::vector<std::string> arguments(int argc, char** argv) {
  return {argv, argv + argc};
}

bool is_terminal(Stream stream) {
  return ::isatty(descriptor_of(stream)) == 1;
}

void print(std::string_view text, Stream stream) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor_of(stream), text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(static_cast<size_t>(count));
    } else if (errno != EINTR) {
      throw errno == EPIPE ? reader_has_gone() : file_error(last_error(), "write", "the output");
    }
  }
}

void catch_stop_requests() {
  const sigset_t signals = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed pipe or a limit on file sizes then fails one write, not the service.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void wait_for_stop_request() {
  const sigset_t signals = stop_signals();
  int received = 0;
  ::sigwait(&signals, &received);
}

bool open_in_browser(const std::string& url) {
  if (!environment("DISPLAY") && !environment("WAYLAND_DISPLAY")) return false;
  std::string program = "xdg-open";
  std::string argument = url;
  const std::array<char*, 3> argv = {program.data(), argument.data(), nullptr};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
  }
  pid_t child = 0;
  const bool started = ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ) == 0;
  ::posix_spawn_file_actions_destroy(&actions);
  return started;
}

}  // namespace etwlens::os
