#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "service/doctor/program_api.h"
#include "storage/os/failure.h"
#include "storage/os/win32.h"

namespace etwlens::doctor {
namespace {

using Clock = std::chrono::steady_clock;
using OwnedHandle = std::unique_ptr<void, decltype([](HANDLE handle) { CloseHandle(handle); })>;
using AttributeList =
    std::unique_ptr<std::remove_pointer_t<LPPROC_THREAD_ATTRIBUTE_LIST>, decltype(&DeleteProcThreadAttributeList)>;

constexpr DWORD kPollMs = 20;
constexpr size_t kMaxLineBytes = 4096;

// As CommandLineToArgvW reads it back. No word that we pass holds a quote or ends with a backslash.
std::wstring command_line(const std::string& program, const std::vector<std::string>& arguments) {
  std::string line = '"' + program + '"';
  for (const std::string& word : arguments)
    line += word.find(' ') == std::string::npos ? ' ' + word : " \"" + word + '"';
  return os::to_wide(line);
}

class WindowsChild final : public Child {
 public:
  WindowsChild(std::string program, const std::vector<std::string>& arguments, std::chrono::seconds patience)
      : program_(std::move(program)), deadline_(Clock::now() + patience), job_(CreateJobObjectW(nullptr, nullptr)) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    check(job_ && SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits));

    OwnedHandle its_input;
    OwnedHandle its_output;
    make_pipe(its_input, input_);
    make_pipe(output_, its_output);
    start(arguments, {its_input.get(), its_output.get()});
  }

  uint32_t pid() const override { return pid_; }

  // A child that has gone is noticed by the next read.
  void write_line(const std::string& line) override {
    const std::string whole = line + '\n';
    DWORD written = 0;
    WriteFile(input_.get(), whole.data(), static_cast<DWORD>(whole.size()), &written, nullptr);
  }

  std::optional<std::string> read_line() override {
    while (unread_.find('\n') == std::string::npos && unread_.size() < kMaxLineBytes) {
      if (!read_more()) break;
    }
    if (unread_.empty()) return std::nullopt;
    const size_t length = std::min(unread_.find('\n'), kMaxLineBytes);
    std::string line = narrow_to_utf8(as_bytes(trim(std::string_view(unread_).substr(0, length))));
    unread_.erase(0, length + 1);
    return line;
  }

  uint32_t exit_code() override {
    while (WaitForSingleObject(process_.get(), kPollMs) == WAIT_TIMEOUT) check_deadline();
    DWORD code = 0;
    check(GetExitCodeProcess(process_.get(), &code));
    return code;
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) throw os::file_error(os::last_error(), "run", program_);
  }

  // It inherits its two pipes and none of our sockets, and is in the job before it can start a process of its own.
  void start(const std::vector<std::string>& arguments, std::array<HANDLE, 2> pipes) {
    for (HANDLE pipe : pipes) check(SetHandleInformation(pipe, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    ByteBuffer room(size);
    auto* const list = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(room.data());
    check(InitializeProcThreadAttributeList(list, 1, 0, &size));
    const AttributeList deleter(list, DeleteProcThreadAttributeList);
    check(UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, pipes.data(), sizeof pipes, nullptr,
                                    nullptr));
    const auto [input, output] = pipes;
    STARTUPINFOEXW startup{{.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = input,
                            .hStdOutput = output,
                            .hStdError = output},
                           list};
    PROCESS_INFORMATION started{};
    const std::wstring path = os::to_wide(program_);
    std::wstring line = command_line(program_, arguments);
    check(CreateProcessW(path.c_str(), line.data(), nullptr, nullptr, TRUE,
                         CREATE_NO_WINDOW | CREATE_SUSPENDED | EXTENDED_STARTUPINFO_PRESENT, nullptr, nullptr,
                         &startup.StartupInfo, &started));
    const OwnedHandle thread(started.hThread);
    process_.reset(started.hProcess);
    pid_ = started.dwProcessId;
    AssignProcessToJobObject(job_.get(), process_.get());  // a job that we are in may forbid it
    ResumeThread(thread.get());
  }

  void check_deadline() const {
    if (Clock::now() < deadline_) return;
    throw Error(ErrorCode::kDeadline, program_ + " did not finish in time.",
                "Try again when the machine is less busy.");
  }

  void make_pipe(OwnedHandle& read_end, OwnedHandle& write_end) const {
    HANDLE read = nullptr;
    HANDLE write = nullptr;
    check(CreatePipe(&read, &write, nullptr, 0));
    read_end.reset(read);
    write_end.reset(write);
  }

  // False at the end. A read from such a pipe has no timeout, so it is made only when there is something to read.
  bool read_more() {
    for (DWORD available = 0; available == 0; Sleep(available == 0 ? kPollMs : 0)) {
      check_deadline();
      if (!PeekNamedPipe(output_.get(), nullptr, 0, nullptr, &available, nullptr)) return false;
    }
    std::array<char, kMaxLineBytes> buffer{};
    DWORD count = 0;
    if (!ReadFile(output_.get(), buffer.data(), kMaxLineBytes, &count, nullptr)) return false;
    unread_.append(buffer.data(), count);
    return true;
  }

  std::string program_;
  Clock::time_point deadline_;
  OwnedHandle job_;
  OwnedHandle process_;
  OwnedHandle input_;
  OwnedHandle output_;
  uint32_t pid_ = 0;
  std::string unread_;
};

class Programs final : public ProgramApi {
 public:
  std::unique_ptr<Child> launch(const std::string& program, const std::vector<std::string>& arguments,
                                std::chrono::seconds patience) override {
    return std::make_unique<WindowsChild>(program, arguments, patience);
  }
};

}  // namespace

ProgramApi* real_programs() {
  static Programs programs;
  return &programs;
}

}  // namespace etwlens::doctor
