#include "api/security/credentials.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::api {
namespace {

constexpr size_t kCodeBytes = 16;
constexpr size_t kMaxTokenFileBytes = 4096;

// Looks at every byte of the secret, whatever the guess.
bool equals_in_constant_time(std::string_view secret, std::string_view guess) {
  volatile size_t difference = secret.size() ^ guess.size();
  for (size_t index = 0; index < secret.size(); ++index) {
    difference = difference | static_cast<uint8_t>(secret[index] ^ (index < guess.size() ? guess[index] : '\0'));
  }
  return difference == 0;
}

}  // namespace

std::string token_path(const std::string& data_folder, Scope scope) {
  return os::join(data_folder, scope == Scope::kControl ? "token" : "token-read-only");
}

std::string clean_token(std::string_view text, std::string_view origin) {
  const std::string_view token = trim(text);
  if (token.empty() || std::ranges::any_of(token, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    throw Error(ErrorCode::kUnauthorized, fmt::format("{} does not hold a usable token.", origin),
                "A token is ASCII without spaces. Mend it, or remove it and the service makes one when it starts.");
  }
  return std::string(token);
}

std::string read_token(const std::string& data_folder, Scope scope) {
  const std::string path = token_path(data_folder, scope);
  return clean_token(decode_text_file(os::read_file(path, kMaxTokenFileBytes)), path);
}

Credentials::Credentials(std::string data_folder, const std::optional<std::string>& fixed_token)
    : data_folder_(std::move(data_folder)),
      fixed_(fixed_token.has_value()),
      control_token_(fixed_token ? *fixed_token : load_or_make(Scope::kControl)),
      read_token_(load_or_make(Scope::kRead)) {}

Scope Credentials::scope_of(std::string_view token) const {
  const std::lock_guard lock(mutex_);
  const bool controls = equals_in_constant_time(control_token_, token);
  const bool reads = equals_in_constant_time(read_token_, token);
  if (reads) return Scope::kRead;
  return controls ? Scope::kControl : Scope::kOpen;
}

std::string Credentials::rotate(Scope scope) {
  if (fixed_ && scope == Scope::kControl) {
    throw Error(ErrorCode::kConflict, "The control token was set with ETWLENS_TOKEN, so the service cannot replace it.",
                "Restart the service with another value, or without that variable.");
  }
  const std::lock_guard lock(mutex_);
  token_of(scope) = make(scope);
  std::erase_if(codes_, [&](const Code& code) { return code.scope == scope; });
  return token_of(scope);
}

std::string Credentials::new_code(Scope scope) {
  const std::lock_guard lock(mutex_);
  // Counted by scope, so that a reader cannot void an administrator's link.
  if (static_cast<size_t>(std::ranges::count(codes_, scope, &Code::scope)) == kMaxCodes) {
    codes_.erase(std::ranges::find(codes_, scope, &Code::scope));
  }
  codes_.push_back({os::random_hex(kCodeBytes), scope, Clock::now() + kCodeLifetime});
  return codes_.back().text;
}

Credentials::Grant Credentials::redeem(std::string_view code, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  std::erase_if(codes_, [&](const Code& each) { return each.expires <= now; });
  const auto found =
      std::ranges::find_if(codes_, [&](const Code& each) { return equals_in_constant_time(each.text, code); });
  if (found == codes_.end()) {
    throw Error(ErrorCode::kUnauthorized, "This sign-in link was used already, or has expired.",
                "Run `etwlens open` for a new one.");
  }
  const Scope scope = found->scope;
  codes_.erase(found);
  return {token_of(scope), scope};
}

std::string Credentials::load_or_make(Scope scope) const {
  return os::exists(token_path(data_folder_, scope)) ? read_token(data_folder_, scope) : make(scope);
}

std::string Credentials::make(Scope scope) const {
  std::string token = os::random_hex(kTokenBytes);
  os::write_file_atomically(token_path(data_folder_, scope), as_bytes(token + '\n'));
  return token;
}

std::string sign_in_link(std::string_view host, std::string_view code) {
  return fmt::format("http://{}/#code={}", host, code);
}

}  // namespace etwlens::api
