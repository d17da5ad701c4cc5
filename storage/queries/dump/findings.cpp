#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/dump/codes.h"
#include "storage/queries/dump/report.h"

namespace etwlens::storage {
namespace {

constexpr uint32_t kAccessViolationCode = 0xC0000005;

std::string code_text(const dump::Explanation& explanation, std::string_view what, uint32_t code) {
  return explanation.name.empty() ? fmt::format("{} {}", what, hex_address(code))
                                  : fmt::format("{} ({})", explanation.name, hex_address(code));
}

// " at ucrtbase!memcpy+0x83 under app!ItemCopyTo+0x85"
std::string place_text(const DumpCrash& crash) {
  std::string text;
  if (const auto& place = crash.place) {
    text = fmt::format(" at {}", frame_place(*place));
    if (!place->inlined.empty()) text += fmt::format(" (in the inlined {})", place->inlined.front().function);
  }
  const auto& own = crash.own_frame;
  if (!own || !crash.signature || (crash.place && crash.place->address == own->address)) return text;
  // A scan alone is too little to blame a driver on.
  if (crash.signature->is_guess) return crash.place ? fmt::format("{} (perhaps under {})", text, own->symbol()) : text;
  return fmt::format("{} under {}", text, own->symbol());
}

// ", trying to read 0x10"
std::string access_text(const dump::Exception& exception) {
  const std::vector<dump::ExplainedParameter> parameters = dump::explain(exception).parameters;
  if (exception.code != kAccessViolationCode || parameters.size() < 2 || parameters[0].reading.empty()) return "";
  // The processor names no address for a general protection fault.
  if (parameters[1].value == UINT64_MAX) return ", by a general protection fault";
  return fmt::format(", trying to {} {}", parameters[0].reading, hex_address(parameters[1].value));
}

std::string with_meaning(std::string_view statement, const dump::Explanation& explanation) {
  if (explanation.meaning.empty()) return fmt::format("{}.", statement);
  return fmt::format("{}. {}", statement, explanation.meaning);
}

Finding exception_finding(const DumpReport& report, const dump::Exception& exception) {
  const dump::Explanation explanation = dump::explain(exception);
  const std::string name = report.dump->process.value_or(dump::Process()).name;
  const bool is_fault = dump::is_fault(exception);
  const std::string statement =
      fmt::format("{} {} {}{} in thread {}{}", name.empty() ? "The process" : name,
                  is_fault ? "crashed with" : "stopped with", code_text(explanation, "exception", exception.code),
                  place_text(report.crash), exception.tid.value_or(0), access_text(exception));
  return {is_fault ? Severity::kFault : Severity::kNote, "exception", with_meaning(statement, explanation)};
}

Finding bug_check_finding(const DumpReport& report, const dump::BugCheck& bug_check) {
  const dump::Explanation explanation = dump::explain(bug_check);
  std::string statement =
      fmt::format("The machine {} {}", bug_check.is_live ? "ran on after a dump for" : "crashed with",
                  code_text(explanation, "bug check", bug_check.code));
  statement += place_text(report.crash);
  if (report.dump->exception) statement += access_text(*report.dump->exception);
  return {bug_check.is_live ? Severity::kNote : Severity::kFault, "bug_check", with_meaning(statement, explanation)};
}

std::string ipi_clause(const std::vector<uint32_t>& cpus) {
  if (cpus.empty()) return "";
  if (cpus.size() == 1) return fmt::format(", and processor {} was waiting for an answer to an IPI", cpus.front());
  return fmt::format(", and {} other processors were waiting for an answer to an IPI", cpus.size());
}

Finding stall_finding(const DumpReport& report, const dump::Stall& stall) {
  const size_t count = stall.cpus.size();
  const size_t total = report.processors.size();
  std::string who = fmt::format("{} of {} processors", count, total);
  if (count + 1 == total) who = "All processors but one";
  if (count == total) who = "All processors";
  const std::string waiter = ipi_clause(stall.waiting_cpus);
  Finding finding{Severity::kFault, "processors_never_woke"};
  if (!stall.stopped) {
    finding.text = fmt::format("{} were in deep idle and never woke{}.", who, waiter);
    return finding;
  }
  finding.range = {stall.stopped->from, report.ts + 1};
  finding.text = fmt::format(
      "{} went idle at about the same time and never woke: their last DPCs and ISRs came within {}, {} before the "
      "dump{}.",
      who, readable_duration(stall.stopped->to - 1 - stall.stopped->from),
      readable_duration(report.ts - stall.stopped->to + 1), waiter);
  return finding;
}

std::vector<Finding> find_in_dump(TraceReader& reader, TimeRange range) {
  const DumpReport report(reader);
  std::vector<Finding> findings = dump_findings(report);
  std::erase_if(findings, [range](const Finding& finding) {
    return finding.range.to <= range.from || finding.range.from >= range.to;
  });
  return findings;
}

}  // namespace

std::vector<Finding> dump_findings(const DumpReport& report) {
  const dump::Dump& dump = *report.dump;
  std::vector<Finding> findings;
  if (dump.bug_check) {
    findings.push_back(bug_check_finding(report, *dump.bug_check));
  } else if (dump.exception) {
    findings.push_back(exception_finding(report, *dump.exception));
  }
  if (report.stall) findings.push_back(stall_finding(report, *report.stall));
  if (const auto& guest = report.virtual_machine) {
    findings.push_back({Severity::kNote, "virtual_machine",
                        fmt::format("The dump is of a virtual machine on {}, going by its {}.", guest->product,
                                    guest->evidence.front())});
  }
  findings.insert(findings.end(), report.hangs.begin(), report.hangs.end());
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  return findings;
}

const Question kDumpQuestion = {.name = "dump",
                                .text = "Why did it crash, and what were the processors doing?",
                                .route = "dump",
                                .source = kDumpTraceKind,
                                .find = find_in_dump};

}  // namespace etwlens::storage
