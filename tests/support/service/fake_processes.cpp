#include "tests/support/service/fake_processes.h"

#include <algorithm>
#include <stdexcept>

#include "decoder/writers/pt_recorder.h"

namespace etwlens::testing {
namespace {

using capture::KernelHandle;
using etw::NtStatus;
using etw::Status;
namespace rights = capture::rights;

constexpr uint64_t kThreadStart = 0x7ffb'0005'0000;
constexpr uint64_t kCaller = 0x7ff6'0000'1000;
constexpr uint64_t kCodeAddress = 0x1d1'0000'0000;
constexpr Status kPartialCopy{299};

void interpret(Bytes code, writers::PtRecorder& processor) {
  uint32_t ecx = 0;
  bool is_zero = false;
  for (size_t at = 0; code[at] != 0xC3; at += 2) {
    switch (code[at]) {
      case 0x31: is_zero = true; break;
      case 0xFF: is_zero = --ecx == 0; break;
      case 0xB9:
        ecx = load<uint32_t>(&code[at + 1]);
        at += 3;
        break;
      case 0x74:
      case 0x75: {
        const bool taken = is_zero == (code[at] == 0x74);
        processor.conditional(taken);
        if (taken) at += static_cast<size_t>(static_cast<int8_t>(code[at + 1]));
        break;
      }
      default: throw std::logic_error("the fake processor met an unknown instruction");
    }
  }
}

}  // namespace

FakeProcesses::FakeProcesses(Misuses& misuses) : misuses_(misuses) {
  add(kOwnPid, {.name = "etwlens.exe", .threads = {{kOwnTid, {}}}});
}

FakeProcesses::~FakeProcesses() {
  misuses_.expect(handles_.empty(), "Each handle is closed.");
}

void FakeProcesses::add(uint32_t pid, FakeProcess process) {
  const Lock held = lock();
  if (processes_.contains(pid)) processes_[pid]->has_exited = true;
  process.created = {++last_creation_};
  processes_[pid] = std::make_shared<FakeProcess>(std::move(process));
  changed_.notify_all();
}

void FakeProcesses::change(uint32_t pid, const std::function<void(FakeProcess&)>& edit) {
  const Lock held = lock();
  edit(*processes_.at(pid));
  changed_.notify_all();
}

FakeProcess FakeProcesses::get(uint32_t pid) {
  const Lock held = lock();
  return *processes_.at(pid);
}

void FakeProcesses::end(uint32_t pid) {
  change(pid, [](FakeProcess& process) { process.has_exited = true; });
}

size_t FakeProcesses::hung_calls() {
  const Lock held = lock();
  return hung_calls_;
}

void FakeProcesses::end_all_hangs() {
  const Lock held = lock();
  hangs_have_ended_ = true;
  changed_.notify_all();
}

KernelHandle FakeProcesses::add_handle(Object object) {
  handles_[last_handle_ += 4] = std::move(object);
  return last_handle_;
}

const FakeProcesses::Object* FakeProcesses::use(KernelHandle handle, Kind kind, uint32_t access) {
  const auto found = handles_.find(handle);
  const bool fits = found != handles_.end() && found->second.kind == kind && (found->second.access & access) == access;
  return misuses_.expect(fits, "A handle is open, of the right kind, and has the rights.") ? &found->second : nullptr;
}

void FakeProcesses::wait_while_hung(Lock& held, const FakeProcess& process) {
  ++hung_calls_;
  changed_.wait(held, [&] { return !process.hangs || process.has_exited || hangs_have_ended_; });
  --hung_calls_;
}

// One that has exited can still be opened, as on Windows while someone holds a handle.
Status FakeProcesses::open_process(KernelHandle& process, uint32_t access, uint32_t pid) {
  const Lock held = lock();
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return Status::kInvalidParameter;
  const bool is_limited = (access & ~(rights::kQueryLimited | rights::kSynchronize)) == 0;
  if (found->second->is_forbidden || (found->second->is_protected && !is_limited)) return Status::kAccessDenied;
  process = add_handle({Kind::kProcess, access, found->second});
  return Status::kSuccess;
}

NtStatus FakeProcesses::next_thread(KernelHandle& next, KernelHandle process, KernelHandle previous, uint32_t access) {
  const Lock held = lock();
  const Object* const owner = use(process, Kind::kProcess, rights::kQuery);
  const Object* const last = previous != 0 ? use(previous, Kind::kThread, 0) : nullptr;
  if (owner == nullptr) return NtStatus::kAccessDenied;
  const auto found = owner->process->threads.upper_bound(last != nullptr ? last->tid : 0);
  if (found == owner->process->threads.end()) return capture::kNoMoreEntries;
  next = add_handle({Kind::kThread, access, owner->process, found->first});
  return NtStatus::kSuccess;
}

void FakeProcesses::close(KernelHandle handle) {
  const Lock held = lock();
  misuses_.expect(handles_.erase(handle) == 1, "A handle is closed once.");
}

bool FakeProcesses::has_exited(KernelHandle handle) {
  const Lock held = lock();
  const Object* const object = use(handle, handles_.at(handle).kind, rights::kSynchronize);
  return object != nullptr &&
         (object->process->has_exited || (object->tid != 0 && object->process->threads.at(object->tid).has_exited));
}

Status FakeProcesses::describe_process(KernelHandle process, capture::ProcessFacts& facts) {
  const Lock held = lock();
  const Object* const object = use(process, Kind::kProcess, rights::kQueryLimited);
  if (object == nullptr) return Status::kAccessDenied;
  const FakeProcess& about = *object->process;
  facts = {FakeMachine::kSystemVolume + ("\\MadeUp\\" + about.name), about.created, about.is_32_bit,
           about.is_protected};
  return Status::kSuccess;
}

Status FakeProcesses::describe_thread(KernelHandle thread, capture::ThreadFacts& facts) {
  const Lock held = lock();
  const Object* const object = use(thread, Kind::kThread, rights::kThreadQueryLimited);
  if (object == nullptr) return Status::kAccessDenied;
  facts = {object->tid, object->process->created};
  return Status::kSuccess;
}

Status FakeProcesses::list_images(KernelHandle process, std::vector<capture::MappedImage>& images) {
  Lock held = lock();
  const Object* const object = use(process, Kind::kProcess, rights::kQuery | rights::kVmRead);
  if (object == nullptr) return Status::kAccessDenied;
  wait_while_hung(held, *object->process);
  for (const auto& [base, image] : object->process->images) images.push_back({image.first, base});
  return Status::kSuccess;
}

// Only images' headers are there.
Status FakeProcesses::read_memory(KernelHandle process, uint64_t address, MutableBytes into) {
  const Lock held = lock();
  const Object* const object = use(process, Kind::kProcess, rights::kVmRead);
  if (object == nullptr || !object->process->images.contains(address)) return kPartialCopy;
  ByteBuffer memory = object->process->images.at(address).second;
  memory.resize(into.size());
  std::ranges::copy(memory, into.begin());
  return Status::kSuccess;
}

Status FakeProcesses::instruction_pointer(KernelHandle thread, uint64_t& address) {
  Lock held = lock();
  const Object* const object = use(thread, Kind::kThread, rights::kThreadGetContext);
  if (object == nullptr) return Status::kAccessDenied;
  wait_while_hung(held, *object->process);
  address = object->process->threads.at(object->tid).has_begun ? kCaller : kThreadStart;
  return Status::kSuccess;
}

uint64_t FakeProcesses::thread_start_address() {
  return kThreadStart;
}

Status FakeProcesses::run_code(Bytes code, uint64_t& address) {
  address = kCodeAddress;
  writers::PtRecorder processor(kCaller, {.defers_tips = true});
  for (int branch = 0; branch < callers_branches; ++branch) processor.conditional(true);
  processor.call(kCaller);
  processor.indirect(address);
  interpret(code, processor);
  processor.ret(kCaller);
  change(kOwnPid, [&processor](FakeProcess& self) {
    if (self.ipt_option != 0) self.threads.at(kOwnTid).path = processor.finish(kCaller);
  });
  return Status::kSuccess;
}

}  // namespace etwlens::testing
