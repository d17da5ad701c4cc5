#include "service/doctor/checks.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/spelling.h"
#include "service/capture/heap/maintenance.h"
#include "service/capture/ipt/known_loop.h"
#include "service/capture/plan/plan.h"
#include "service/doctor/subject.h"

namespace etwlens::doctor {
namespace {

using api::Json;

constexpr heap::Usage kLeak = {kLeakedBlocks, kLeakedBlocks* kLeakedBlockBytes};
constexpr const char* kDecodedEvents = "50";

uint64_t events_of(const Json& session, const std::string& source) {
  for (const Json& entry : session.at("sources")) {
    if (entry.at("name") == source) return entry.at("events").get<uint64_t>();
  }
  return 0;
}

// Its losses and warnings, as further sentences.
std::string remarks_on(const Json& session) {
  std::string text;
  for (const auto& [stage, count] : session.at("lost").items()) {
    if (count != 0) text += fmt::format(" Lost ({}): {}.", stage, count.dump());
  }
  for (const Json& warning : session.at("warnings")) text += ' ' + warning.get<std::string>();
  return text;
}

// Whether a working machine is sure to give its events while the subject runs.
bool must_speak(const std::string& source) {
  const capture::Plan plan = capture::make_plan({.sources = {source}});
  const auto planned = std::ranges::find(plan.sources, source, &capture::PlannedSource::name);
  return planned != plan.sources.end() && planned->speaks_soon;
}

Finding judge_leak(const std::vector<heap::Usage>& by_stack) {
  if (std::ranges::find(by_stack, kLeak) != by_stack.end()) {
    return {Verdict::kPassed, fmt::format("One stack holds the {} blocks that were leaked.", kLeak.blocks)};
  }
  const auto largest = std::ranges::max_element(by_stack, {}, &heap::Usage::bytes);
  const heap::Usage found = largest == by_stack.end() ? heap::Usage() : *largest;
  return {Verdict::kFailed,
          fmt::format("{} bytes in {} blocks were leaked, but the largest of {} stacks has {} bytes in {} blocks.",
                      kLeak.bytes, kLeak.blocks, by_stack.size(), found.bytes, found.blocks),
          kReportAdvice};
}

}  // namespace

void require_source(const Workbench& bench, const std::string& source) {
  const Json status = bench.call("GET", "/status");
  for (const Json& entry : status.at("sources")) {
    if (entry.at("name") != source || entry.at("available").get<bool>()) continue;
    throw Error(ErrorCode::kUnsupported, entry.at("reason").get<std::string>(), entry.at("remedy").get<std::string>());
  }
}

Finding check_privileges(const Workbench& bench) {
  std::vector<std::string> missing;
  for (const char* name : {etw::kProfilePrivilege, capture::kDebugPrivilege}) {
    if (bench.environment().system->machine.enable_privilege(name) != etw::Status::kSuccess) missing.emplace_back(name);
  }
  if (missing.empty()) return {Verdict::kPassed, "This account may profile the system and debug programs."};
  return {Verdict::kFailed, fmt::format("This account lacks {}.", api::list_of(missing, "and")),
          "A policy has taken that from administrators; see User Rights Assignment in secpol.msc. The service runs as "
          "SYSTEM, and may still work."};
}

Finding check_logger(const Workbench& bench) {
  bench.record({{"sources", "loader"}}, [](const std::string&) {});
  return {Verdict::kPassed, "A system logger was free, and it started and stopped."};
}

Finding check_source(const Workbench& bench, const std::string& source) {
  require_source(bench, source);
  api::NamedTexts request = {{"sources", source}};
  std::unique_ptr<Child> subject;
  if (source == "heap_events") {
    subject = bench.start_subject();
    request.emplace_back("heap.pids", std::to_string(subject->pid()));
  }
  const Json session = bench.record(request, [&](const std::string&) {
    if (!subject) subject = bench.start_subject();
    give_order(*subject, kOrderLeak);
    give_order(*subject, kOrderWork);
    bench.call("GET", "/status");  // some traffic for the source network
  });
  bench.call("DELETE", trace_route(session));
  if (const uint64_t events = events_of(session, source); events > 0) {
    return {Verdict::kPassed, fmt::format("Events received: {}.{}", events, remarks_on(session))};
  }
  if (must_speak(source))
    return {Verdict::kFailed, "It started, but gave no event." + remarks_on(session), kReportAdvice};
  return {Verdict::kUnproven, "It started, but had nothing to report." + remarks_on(session)};
}

Finding check_heap_query(const Workbench& bench) {
  const std::unique_ptr<Child> subject = bench.start_subject();
  const auto leak = [&] { give_order(*subject, kOrderLeak); };
  return judge_leak(capture::try_heap_snapshot(bench.environment().probes, subject->pid(), leak).usage);
}

Finding check_heap_session(const Workbench& bench) {
  require_source(bench, "heap_snapshot");
  const std::unique_ptr<Child> subject = bench.start_subject();
  const std::string pid = std::to_string(subject->pid());
  api::NamedTexts snapshots;
  bool used_query = false;
  bench.record({{"sources", "heap_snapshot"}, {"heap.pids", pid}}, [&](const std::string& trace) {
    const auto take = [&] {
      const Json snapshot = bench.call("POST", trace + "/heap/snapshots", {{"pid", pid}});
      used_query |= snapshot.at("via") == "query";
      return snapshot.at("id").get<std::string>();
    };
    snapshots.emplace_back("base", take());
    give_order(*subject, kOrderLeak);
    snapshots.emplace_back("target", take());
  });
  const Json diff = bench.call("GET", "/heap/diff", snapshots);
  std::vector<heap::Usage> growth;
  for (const Json& row : diff.at("items")) {
    growth.push_back({row.at("blocks_delta").get<int64_t>(), row.at("bytes_delta").get<int64_t>()});
  }
  Finding finding = judge_leak(growth);
  if (!used_query) return finding;
  finding.detail += " Windows' snapshot provider did not deliver, so the direct query stood in.";
  finding.verdict = std::max(finding.verdict, Verdict::kUnproven);
  return finding;
}

Finding check_ipt_loop(const Workbench& bench) {
  const capture::KnownLoop loop = capture::trace_known_loop(bench.environment().probes);
  const std::string detail = fmt::format("{} of a loop's {} turns were decoded. The driver takes requests of {} bytes.",
                                         loop.turns_decoded, loop.turns_run, loop.request_size);
  if (loop.turns_decoded == loop.turns_run) return {Verdict::kPassed, detail};
  return {Verdict::kFailed, detail, kReportAdvice};
}

Finding check_ipt_session(const Workbench& bench) {
  require_source(bench, "processor_trace");
  const std::unique_ptr<Child> subject = bench.start_subject();
  const Json session =
      bench.record({{"profile", "ipt"}, {"ipt.code_mode", "user"}, {"ipt.pids", std::to_string(subject->pid())}},
                   [&](const std::string&) { give_order(*subject, kOrderWork); });
  const std::string route = trace_route(session) + "/ipt";
  const Json events = bench.call("GET", route, {{"limit", kDecodedEvents}}).at("items");
  uint64_t instructions = 0;
  uint64_t failed_returns = 0;
  std::map<std::string, size_t> gaps;
  for (const Json& event : events) {
    const Json path = bench.call("POST", fmt::format("{}/{}/decode", route, event.at("id").dump()));
    instructions += path.at("instructions").get<uint64_t>();
    failed_returns += path.at("returns").at("failed").get<uint64_t>();
    for (const Json& gap : path.at("gaps")) ++gaps[gap.at("reason").get<std::string>()];
  }
  std::string detail = fmt::format("Traces: {}. Instructions decoded: {}. Returns that failed: {}.", events.size(),
                                   instructions, failed_returns);
  for (const auto& [reason, count] : gaps) detail += fmt::format(" Gaps ({}): {}.", reason, count);
  detail += remarks_on(session);
  if (instructions == 0 || failed_returns > 0) return {Verdict::kFailed, detail, kReportAdvice};
  return {gaps.empty() ? Verdict::kPassed : Verdict::kUnproven, detail};
}

Finding check_wait_chains(const Workbench& bench) {
  const std::unique_ptr<Child> subject = bench.start_subject();
  const Json reply = bench.call("POST", "/waits", {{"pid", std::to_string(subject->pid())}});
  const Json& warnings = reply.at("warnings");
  if (!warnings.empty()) return {Verdict::kFailed, warnings.front().get<std::string>(), kReportAdvice};
  return {Verdict::kPassed, "Windows answered for each waiting thread of a child process."};
}

Finding check_process_dump(const Workbench& bench) {
  const std::unique_ptr<Child> subject = bench.start_subject();
  const Json dump = bench.call("POST", "/dumps/process", {{"pid", std::to_string(subject->pid())}});
  const size_t modules = bench.call("GET", trace_route(dump) + "/modules").at("items").size();
  if (modules == 0) return {Verdict::kFailed, "The dump of a child process lists no module.", kReportAdvice};
  return {Verdict::kPassed, fmt::format("A child process was dumped, with {} modules.", modules)};
}

}  // namespace etwlens::doctor
