#pragma once

#include <string>

#include "service/doctor/workbench.h"

// The steps that need working ETW. An Error that one throws is a finding too: kUnsupported means unavailable.
namespace etwlens::doctor {

constexpr const char* kReportAdvice = "Please send this report with a bug report.";

// Throws why the source is unavailable, if it is.
void require_source(const Workbench& bench, const std::string& source);

Finding check_privileges(const Workbench& bench);
Finding check_logger(const Workbench& bench);
Finding check_source(const Workbench& bench, const std::string& source);
// The subject's known leak, by the direct query and through a session.
Finding check_heap_query(const Workbench& bench);
Finding check_heap_session(const Workbench& bench);
// A known loop through the driver, and the subject's path through a session.
Finding check_ipt_loop(const Workbench& bench);
Finding check_ipt_session(const Workbench& bench);
// Wait Chain Traversal, and a dump, of the subject.
Finding check_wait_chains(const Workbench& bench);
Finding check_process_dump(const Workbench& bench);

// Records a preset with wpr.exe and with a session, and compares the kinds of event. Keeps WPR's IPT option word.
Finding compare_with_wpr(const Workbench& bench, const std::string& preset);

}  // namespace etwlens::doctor
