#include "service/doctor/report.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/core.h>

#include "api/printable.h"
#include "decoder/base/text.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::doctor {
namespace {

// In the order of Verdict.
constexpr std::array<std::string_view, 4> kWords = {"passed", "unproven", "unavailable", "FAILED"};
constexpr size_t kVerdictWidth = 12;

bool is_letter_at(std::string_view text, size_t index) {
  return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
}

// Windows takes either slash in a path.
std::string folded(std::string_view text) {
  std::string result = to_lower_ascii(text);
  std::ranges::replace(result, '\\', '/');
  return result;
}

}  // namespace

Redactor Redactor::for_this_user(const std::string& data_folder) {
  Redactor redactor;
  redactor.add(os::environment("ETWLENS_TOKEN").value_or(""), "<token>");
  redactor.add(data_folder, "<data>");
  redactor.add(os::executable_path(), "<etwlens>");
  redactor.add(os::absolute_path(os::system_temp_folder()), "<temp>");
  for (const char* variable : {"USERPROFILE", "HOME"}) redactor.add(os::environment(variable).value_or(""), "<home>");
  for (const char* variable : {"USERNAME", "USER"}) redactor.add(os::environment(variable).value_or(""), "<user>");
  for (const char* variable : {"COMPUTERNAME", "USERDOMAIN"}) {
    redactor.add(os::environment(variable).value_or(""), "<machine>");
  }
  return redactor;
}

void Redactor::add(const std::string& secret, std::string stand_in) {
  if (secret.size() > 1) secrets_.emplace_back(folded(secret), std::move(stand_in));
}

std::string Redactor::operator()(std::string text) const {
  for (const auto& [secret, stand_in] : secrets_) {
    const std::string sought = folded(text);
    std::string result;
    size_t copied = 0;
    for (size_t at = sought.find(secret); at != std::string::npos; at = sought.find(secret, at + 1)) {
      if (at < copied || (at > 0 && is_letter_at(text, at - 1)) || is_letter_at(text, at + secret.size())) continue;
      result += text.substr(copied, at - copied) + stand_in;
      copied = at + secret.size();
    }
    text = result + text.substr(copied);
  }
  return text;
}

std::string to_text(const Finding& finding, const Redactor& redact) {
  std::string text = fmt::format("{:<{}}{}: {}\n", kWords.at(static_cast<size_t>(finding.verdict)), kVerdictWidth,
                                 finding.name, api::printable(redact(finding.detail)));
  if (!finding.remedy.empty()) text += std::string(kVerdictWidth, ' ') + api::printable(redact(finding.remedy)) + '\n';
  return text;
}

std::string summary(const std::vector<Finding>& findings) {
  std::string text;
  for (size_t verdict = 0; verdict < kWords.size(); ++verdict) {
    const auto count = std::ranges::count(findings, static_cast<Verdict>(verdict), &Finding::verdict);
    if (count > 0) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, to_lower_ascii(kWords[verdict]));
  }
  return text + '.';
}

}  // namespace etwlens::doctor
