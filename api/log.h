#pragma once

#include <string>
#include <string_view>

// Any thread may log. A message is always one line, whatever it holds. Without a Session it goes nowhere.
namespace etwlens::log {

// While it lives, messages go to rotating files in `folder`, and warnings and errors also to the console.
class Session {
 public:
  explicit Session(const std::string& folder);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();
};

enum class Level { kInfo, kWarning, kError };
// Lesser messages are dropped from now on, except those of the audit.
void set_level(Level level);

void info(std::string_view message);
void warning(std::string_view message);
void error(std::string_view message);
// Who changed what. It has files of its own, so that other messages cannot push it out.
void audit(std::string_view message);

}  // namespace etwlens::log
