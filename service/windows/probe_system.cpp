#include <type_traits>

#include "service/windows/etw_machine.h"
#include "service/windows/probe_processes.h"

namespace etwlens::windows {
namespace {

using capture::KernelHandle;
using capture::NtStatus;
using capture::Status;
using os::to_wide;

static_assert(capture::kUnsupportedType == Status{ERROR_UNSUPPORTED_TYPE} &&
              capture::kServiceAlreadyRunning == Status{ERROR_SERVICE_ALREADY_RUNNING} &&
              capture::kServiceDisabled == Status{ERROR_SERVICE_DISABLED});

class RealRegistry final : public capture::RegistryApi {
 public:
  Status read_dword(const std::string& key, const std::string& name, uint32_t& value) override {
    DWORD size = sizeof(value);
    const auto status = static_cast<Status>(RegGetValueW(
        HKEY_LOCAL_MACHINE, to_wide(key).c_str(), to_wide(name).c_str(), RRF_RT_REG_DWORD, nullptr, &value, &size));
    return status == Status::kMoreData ? capture::kUnsupportedType : status;
  }

  Status write_dword(const std::string& key, const std::string& name, uint32_t value) override {
    return static_cast<Status>(RegSetKeyValueW(HKEY_LOCAL_MACHINE, to_wide(key).c_str(), to_wide(name).c_str(),
                                               REG_DWORD, &value, sizeof(value)));
  }

  Status delete_value(const std::string& key, const std::string& name) override {
    return static_cast<Status>(RegDeleteKeyValueW(HKEY_LOCAL_MACHINE, to_wide(key).c_str(), to_wide(name).c_str()));
  }

  Status count_entries(const std::string& key, uint32_t& count) override {
    return with_key(key, [&count](HKEY open) {
      DWORD subkeys = 0;
      DWORD values = 0;
      const LSTATUS status = RegQueryInfoKeyW(open, nullptr, nullptr, nullptr, &subkeys, nullptr, nullptr, &values,
                                              nullptr, nullptr, nullptr, nullptr);
      count = subkeys + values;
      return status;
    });
  }

  Status delete_key(const std::string& key) override {
    return static_cast<Status>(RegDeleteKeyW(HKEY_LOCAL_MACHINE, to_wide(key).c_str()));
  }

  Status flush(const std::string& key) override { return with_key(key, RegFlushKey); }

 private:
  template <typename Use>
  static Status with_key(const std::string& key, const Use& use) {
    HKEY open = nullptr;
    LSTATUS status = RegOpenKeyExW(HKEY_LOCAL_MACHINE, to_wide(key).c_str(), 0, KEY_QUERY_VALUE, &open);
    if (status == ERROR_SUCCESS) {
      status = use(open);
      RegCloseKey(open);
    }
    return static_cast<Status>(status);
  }
};

class RealHeap final : public capture::HeapApi {
 public:
  RealHeap() {
    os::load_function(set_, L"ntdll.dll", "RtlSetHeapInformation");
    os::load_function(query_, L"ntdll.dll", "RtlQueryHeapInformation");
  }

  NtStatus set_information(uint32_t info_class, void* data, size_t size) override {
    return set_ != nullptr ? static_cast<NtStatus>(set_(nullptr, info_class, data, size)) : NtStatus::kNotImplemented;
  }

  NtStatus query_information(uint32_t info_class, void* data, size_t size) override {
    if (query_ == nullptr) return NtStatus::kNotImplemented;
    return static_cast<NtStatus>(query_(nullptr, info_class, data, size, nullptr));
  }

 private:
  LONG(NTAPI* set_)(void*, ULONG, void*, SIZE_T) = nullptr;
  LONG(NTAPI* query_)(void*, ULONG, void*, SIZE_T, SIZE_T*) = nullptr;
};

struct ServiceCloser {
  void operator()(SC_HANDLE handle) const { CloseServiceHandle(handle); }
};
using ServiceHandle = std::unique_ptr<std::remove_pointer_t<SC_HANDLE>, ServiceCloser>;

class RealDriver final : public capture::DriverApi {
 public:
  Status start_service(const std::string& name) override {
    const std::wstring wide_name = to_wide(name);
    const ServiceHandle manager(OpenSCManagerW(nullptr, nullptr, SC_MANAGER_CONNECT));
    if (!manager) return status_of(false);
    const ServiceHandle service(OpenServiceW(manager.get(), wide_name.c_str(), SERVICE_START));
    return status_of(service && StartServiceW(service.get(), 0, nullptr) != FALSE);
  }

  Status open_device(KernelHandle& device, const std::string& path) override {
    const std::wstring wide_path = to_wide(path);
    HANDLE handle = CreateFileW(wide_path.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING,
                                FILE_ATTRIBUTE_NORMAL, nullptr);
    device = handle != INVALID_HANDLE_VALUE ? reinterpret_cast<KernelHandle>(handle) : 0;
    return status_of(device != 0);
  }

  Status control(KernelHandle device, uint32_t code, Bytes input, MutableBytes output) override {
    DWORD written = 0;
    return status_of(DeviceIoControl(native_handle(device), code, const_cast<uint8_t*>(input.data()),
                                     static_cast<DWORD>(input.size()), output.data(), static_cast<DWORD>(output.size()),
                                     &written, nullptr) != FALSE);
  }
};

}  // namespace
}  // namespace etwlens::windows

namespace etwlens::capture {

ProbeSystem real_probe_system() {
  static windows::RealRegistry registry;
  static windows::RealHeap heap;
  static windows::RealDriver driver;
  return std::make_shared<const ProbeTables>(
      ProbeTables{windows::real_machine(), windows::real_processes(), registry, heap, driver});
}

}  // namespace etwlens::capture
