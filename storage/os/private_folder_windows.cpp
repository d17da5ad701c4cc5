#include <array>
#include <memory>

#include <fmt/core.h>

#include "storage/os/failure.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"
#include "storage/os/win32.h"

// These need windows.h first.
#include <aclapi.h>
#include <sddl.h>

namespace etwlens::os {
namespace {

using Descriptor = std::unique_ptr<void, LocalDeleter>;

void check(BOOL succeeded, const std::string& folder) {
  if (!succeeded) throw file_error(last_error(), "protect", folder);
}

// For the calls that return their error.
void check_status(DWORD status, const std::string& folder) {
  SetLastError(status);
  check(status == ERROR_SUCCESS, folder);
}

std::wstring sid_text(PSID sid, const std::string& folder) {
  wchar_t* text = nullptr;
  check(ConvertSidToStringSidW(sid, &text), folder);
  return std::unique_ptr<wchar_t, LocalDeleter>(text).get();
}

// SYSTEM in a service.
std::wstring current_user(const std::string& folder) {
  HANDLE token = nullptr;
  check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token), folder);
  const std::unique_ptr<void, decltype(&CloseHandle)> closer(token, CloseHandle);
  struct {
    TOKEN_USER user;
    std::array<BYTE, SECURITY_MAX_SID_SIZE> sid;
  } buffer{};
  DWORD size = 0;
  check(GetTokenInformation(token, TokenUser, &buffer, sizeof buffer, &size), folder);
  return sid_text(buffer.user.User.Sid, folder);
}

// Protected, so nothing is inherited: ProgramData lets every user add files. An administrator is not named, or the
// programs that they run without elevation would be let in.
Descriptor private_descriptor(const std::string& folder) {
  const std::wstring access = L"D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)";
  const std::wstring text = is_elevated() ? L"O:BA" + access : access + L"(A;OICI;FA;;;" + current_user(folder) + L")";
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  check(ConvertStringSecurityDescriptorToSecurityDescriptorW(text.c_str(), SDDL_REVISION_1, &descriptor, nullptr),
        folder);
  return Descriptor(descriptor);
}

bool is_trusted(PSID sid, const std::string& folder) {
  return IsWellKnownSid(sid, WinLocalSystemSid) || IsWellKnownSid(sid, WinBuiltinAdministratorsSid) ||
         IsWellKnownSid(sid, WinCreatorOwnerSid) || (!is_elevated() && sid_text(sid, folder) == current_user(folder));
}

bool admits_others(PACL access, const std::string& folder) {
  if (access == nullptr) return true;
  for (DWORD index = 0; index < access->AceCount; ++index) {
    void* entry = nullptr;
    check(GetAce(access, index, &entry), folder);
    auto* const allowed = static_cast<ACCESS_ALLOWED_ACE*>(entry);
    if (allowed->Header.AceType == ACCESS_DENIED_ACE_TYPE) continue;
    if (allowed->Header.AceType != ACCESS_ALLOWED_ACE_TYPE || !is_trusted(&allowed->SidStart, folder)) return true;
  }
  return false;
}

// Explorer adds an administrator's own account for good when they open the folder and press Continue.
Error open_to_others(const std::string& folder) {
  return {ErrorCode::kForbidden, not_private(folder, "other users have access to it").detail(),
          fmt::format(R"(If Explorer added your account, take it out: icacls "{}" /remove:g ACCOUNT. Otherwise choose )"
                      "a folder that does not exist yet with --data-dir.",
                      folder)};
}

void adopt(const std::string& folder, const Descriptor& wanted) {
  std::wstring wide = to_wide_path(folder);
  const DWORD attributes = GetFileAttributesW(wide.c_str());
  check(attributes != INVALID_FILE_ATTRIBUTES, folder);
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) throw not_private(folder, "it is a link");
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) throw not_private(folder, "it is a file");
  if (is_wine()) return;  // it keeps no owners or access lists, and makes them up when asked

  PSID owner = nullptr;
  PACL access = nullptr;
  PSECURITY_DESCRIPTOR found = nullptr;
  check_status(
      GetNamedSecurityInfoW(wide.data(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                            nullptr, &access, nullptr, &found),
      folder);
  const Descriptor releaser(found);
  if (owner == nullptr || !is_trusted(owner, folder))
    throw not_private(folder, "it belongs to another user, or was made without elevation");
  const bool was_open = admits_others(access, folder);
  if (!list_folder(folder).empty()) {
    if (was_open) throw open_to_others(folder);
    return;
  }
  BOOL present = FALSE;
  BOOL defaulted = FALSE;
  check(GetSecurityDescriptorDacl(wanted.get(), &present, &access, &defaulted), folder);
  check_status(SetNamedSecurityInfoW(wide.data(), SE_FILE_OBJECT,
                                     DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION, nullptr, nullptr,
                                     access, nullptr),
               folder);
  if (was_open && !list_folder(folder).empty()) throw not_private(folder, "a file appeared while it was being closed");
}

}  // namespace

void create_private_folder(const std::string& path) {
  const std::string folder = absolute_path(path);
  create_folder(parent_folder(folder));
  const Descriptor descriptor = private_descriptor(folder);
  SECURITY_ATTRIBUTES attributes{sizeof attributes, descriptor.get(), FALSE};
  const std::wstring wide = to_wide_path(folder);
  if (CreateDirectoryW(wide.c_str(), &attributes)) return;
  if (GetLastError() != ERROR_ALREADY_EXISTS) throw file_error(last_error(), "create the folder", folder);
  adopt(folder, descriptor);
}

}  // namespace etwlens::os
