#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "api/security/scope.h"

namespace etwlens::api {

// Where the service keeps the token of a scope.
std::string token_path(const std::string& data_folder, Scope scope);
// A token from a file or a variable, as an editor or a shell may have left it. `origin` names it in the error.
std::string clean_token(std::string_view text, std::string_view origin);
std::string read_token(const std::string& data_folder, Scope scope);

// The two tokens, and the one-time codes that stand for them in a link. Any thread may use it.
class Credentials {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kTokenBytes = 32;
  static constexpr size_t kMaxCodes = 32;
  static constexpr std::chrono::seconds kCodeLifetime = std::chrono::minutes(15);

  struct Grant {
    std::string token;
    Scope scope;
  };

  // Reads the tokens, and makes those that are missing. `fixed_token` takes the control token's place and is not
  // stored.
  Credentials(std::string data_folder, const std::optional<std::string>& fixed_token);

  // kOpen for a wrong one. The time taken does not depend on how much of it is right.
  Scope scope_of(std::string_view token) const;
  // The old token and its codes stop working at once. Throws Error (kConflict) for a fixed token.
  std::string rotate(Scope scope);

  std::string new_code(Scope scope);
  // Throws Error (kUnauthorized) for a code that is wrong, used or too old.
  Grant redeem(std::string_view code, Clock::time_point now = Clock::now());

 private:
  struct Code {
    std::string text;
    Scope scope;
    Clock::time_point expires;
  };

  std::string load_or_make(Scope scope) const;
  std::string make(Scope scope) const;
  std::string& token_of(Scope scope) { return scope == Scope::kControl ? control_token_ : read_token_; }

  const std::string data_folder_;
  const bool fixed_;
  mutable std::mutex mutex_;
  std::string control_token_;
  std::string read_token_;
  std::deque<Code> codes_;
};

// The code stands in the fragment, which browsers do not send.
std::string sign_in_link(std::string_view host, std::string_view code);

}  // namespace etwlens::api
