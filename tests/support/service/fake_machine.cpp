#include "tests/support/service/fake_machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "decoder/base/text.h"

namespace etwlens::testing {
namespace {

using etw::NtStatus;

class FileCopy final : public ByteSource {
 public:
  explicit FileCopy(ByteBuffer content) : content_(std::move(content)) {}

  uint64_t size() const override { return content_.size(); }
  size_t read_at(uint64_t offset, MutableBytes into) const override {
    return MemorySource(content_).read_at(offset, into);
  }

 private:
  ByteBuffer content_;
};

}  // namespace

Misuses::~Misuses() {
  for (const std::string& rule : broken_) std::fprintf(stderr, "Windows was misused: %s\n", rule.c_str());
  if (!broken_.empty()) std::abort();
}

bool Misuses::expect(bool is_fine, std::string_view rule) {
  if (is_fine) return true;
  const std::lock_guard lock(mutex_);
  broken_.emplace_back(rule);
  return false;
}

std::vector<std::string> Misuses::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(broken_, {});
}

void FakeMachine::set_drive(char letter, Drive drive) {
  const std::lock_guard lock(mutex_);
  drives_[letter] = std::move(drive);
}

void FakeMachine::put_file(const std::string& device_path, ByteBuffer content) {
  const std::lock_guard lock(mutex_);
  files_[to_lower_ascii(device_path)] = std::move(content);
}

std::optional<uint32_t> FakeMachine::exit_latency_percent() {
  const std::lock_guard lock(mutex_);
  return exit_latency_percent_;
}

etw::Status FakeMachine::enable_privilege(const std::string& name) {
  if (name != etw::kProfilePrivilege || !has_profile_privilege) return etw::Status::kNotAllAssigned;
  privilege_is_enabled = true;
  return etw::Status::kSuccess;
}

int64_t FakeMachine::counter() {
  const Nanos elapsed = elapsed_;
  return first_counter + elapsed / kNanosPerSecond * frequency +
         elapsed % kNanosPerSecond * frequency / kNanosPerSecond;
}

NtStatus FakeMachine::set_power_information(uint32_t level, Bytes input) {
  const bool is_known = level == etw::kExitLatencySampling && (input.empty() || input.size() == sizeof(uint32_t));
  if (!misuses_.expect(is_known, "exit latency sampling takes a u32 or nothing")) return NtStatus::kInvalidParameter;
  if (!has_exit_latency) return NtStatus::kInvalidParameter;
  const std::lock_guard lock(mutex_);
  if (crashed) return NtStatus::kSuccess;
  if (input.empty()) {
    exit_latency_percent_.reset();
  } else if (!exit_latency_percent_) {
    exit_latency_percent_ = std::min<uint32_t>(load<uint32_t>(input.data()), 100);
  }
  return NtStatus::kSuccess;
}

NtStatus FakeMachine::query_system_information(uint32_t system_class, MutableBytes into) {
  if (system_class != etw::kSpeculationControl) return NtStatus::kInvalidInfoClass;
  if (into.size() < sizeof(speculation_flags)) return NtStatus::kLengthMismatch;
  std::memcpy(into.data(), &speculation_flags, sizeof(speculation_flags));
  return NtStatus::kSuccess;
}

std::string FakeMachine::device_of_drive(char letter) {
  const std::lock_guard lock(mutex_);
  return drives_.contains(letter) ? drives_[letter].device : "";
}

etw::DriveType FakeMachine::drive_type(char letter) {
  const std::lock_guard lock(mutex_);
  return drives_.contains(letter) ? drives_[letter].type : etw::DriveType::kNone;
}

std::unique_ptr<ByteSource> FakeMachine::open_image(const std::string& device_path) {
  const std::lock_guard turn(disk_);
  const std::lock_guard lock(mutex_);
  ++files_opened_;
  const auto holds_it = [&device_path](const auto& entry) {
    const Drive& drive = entry.second;
    return drive.type != etw::DriveType::kRemote && drive.device.starts_with(R"(\Device\)") &&
           device_path.starts_with(drive.device + '\\');
  };
  misuses_.expect(std::ranges::any_of(drives_, holds_it), "only files on local drives are opened");
  const auto file = files_.find(to_lower_ascii(device_path));
  return file != files_.end() ? std::make_unique<FileCopy>(file->second) : nullptr;
}

}  // namespace etwlens::testing
