#pragma once

#include <string>
#include <vector>

namespace etwlens::doctor {

// From best to worst.
enum class Verdict {
  kPassed,
  kUnproven,     // nothing went wrong, but it was not seen to work in full
  kUnavailable,  // the machine does not offer it
  kFailed,
};

struct Finding {
  Verdict verdict = Verdict::kPassed;
  std::string detail;
  std::string remedy;
  std::string name;  // of the step
};

// Takes out of a text what should not be in a public bug report.
class Redactor {
 public:
  // With the names and folders of whoever runs this.
  static Redactor for_this_user(const std::string& data_folder);

  // Earlier secrets go first. Case does not matter, and a secret inside a longer word stays.
  void add(const std::string& secret, std::string stand_in);
  std::string operator()(std::string text) const;

 private:
  std::vector<std::pair<std::string, std::string>> secrets_;
};

// A line, and another for the remedy.
std::string to_text(const Finding& finding, const Redactor& redact);
// "12 passed, 1 failed."
std::string summary(const std::vector<Finding>& findings);

}  // namespace etwlens::doctor
