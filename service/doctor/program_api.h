#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace etwlens::doctor {

// A program that we started. It is ended with this object, or with this process. Waiting for it throws kDeadline once
// the time given at its launch has passed.
class Child {
 public:
  virtual ~Child() = default;

  virtual uint32_t pid() const = 0;
  virtual void write_line(const std::string& line) = 0;
  // From either of its streams. Nothing once it has closed both.
  virtual std::optional<std::string> read_line() = 0;
  virtual uint32_t exit_code() = 0;
};

class ProgramApi {
 public:
  virtual ~ProgramApi() = default;

  // `program` is a full path, as no folder is searched. Throws kNotFound if there is no such file.
  virtual std::unique_ptr<Child> launch(const std::string& program, const std::vector<std::string>& arguments,
                                        std::chrono::seconds patience) = 0;
};

// Windows itself. Null on other platforms, where there is nothing to try a program on.
ProgramApi* real_programs();

}  // namespace etwlens::doctor
