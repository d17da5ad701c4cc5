#include "api/routes/waits/reply.h"

#include <set>

#include <nlohmann/json.hpp>

#include "api/capture_control.h"
#include "api/routes/analysis.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/cpu/context_switch.h"
#include "decoder/dump/tasks.h"
#include "decoder/waits/sentences.h"
#include "storage/queries/waits/question.h"

namespace etwlens::api {
namespace {

// In the order of waits::Kind and waits::Cause.
constexpr std::array kWaitKinds = {"alpc", "mutex",  "critical_section", "send_message",
                                   "com",  "thread", "process",          "other"};
constexpr std::array kWaitCauses = {"deadlock",  "debugger", "suspended", "exited",
                                    "no_thread", "waiting",  "running",   "unknown"};

Schema wait_edge_schema() {
  return schema::object({{"tid", schema::integer(), "The thread that waits."},
                         {"pid", schema::integer(), "Its process."},
                         {"kind", schema::choice({kWaitKinds.begin(), kWaitKinds.end()}), "What it waits for."},
                         {"object", nullable_text(), "That object's name, else its id or address."},
                         {"waits_for_tid", nullable_integer(), "The thread that must act, if one is known."},
                         {"waits_for_pid", nullable_integer(), "The process that must act, if one is known."},
                         {"since_ts", nullable_integer(), "When the wait began, which may be before the trace."},
                         {"wait_ns", nullable_integer(), "How long it has lasted."},
                         {"in_deadlock", schema::boolean(), "Whether it is part of a ring, and not merely behind one."},
                         {"end", schema::integer(), "Where its chain ends: an index into `ends`."}});
}

Schema wait_thread_schema() {
  return schema::object({{"tid", schema::integer(), "Its id."},
                         {"pid", schema::integer(), "Its process's id."},
                         {"process", nullable_text(), "That process's name."},
                         {"name", nullable_text(), "Its own name."},
                         {"state", nullable_text(), "Such as running or waiting."},
                         {"wait_reason", nullable_text(), "The kernel's, such as WrLpcReply."},
                         {"suspend_count", nullable_integer(), "From a dump."},
                         {"debugged", schema::nullable(schema::boolean()), "Whether a debugger is attached."}});
}

Schema wait_end_schema() {
  return schema::object(
      {{"cause", schema::choice({kWaitCauses.begin(), kWaitCauses.end()}), "Why the chain does not move."},
       {"tid", nullable_integer(), "The thread at the end, unless that is a ring, a process or unknown."},
       {"pid", nullable_integer(), "The process at the end."},
       {"process", nullable_text(), "Its name."},
       {"debugger_pid", nullable_integer(), "Its debugger, guessed from the names of processes."},
       {"blocked", schema::integer(), "How many threads it holds up."},
       {"longest_wait_ns", nullable_integer(), "The longest of their waits."},
       {"text", schema::text(), "All that in a sentence."}});
}

waits::ChainFilter requested_chains(const Request& request) {
  const auto min_wait = request.find<std::string>("min_wait");
  return {request.find<uint32_t>("pid"), request.find<uint32_t>("tid"),
          min_wait ? parse_duration(*min_wait, "min_wait") : 0};
}

Json wait_thread_json(const waits::Scene& scene, uint32_t tid) {
  const waits::Thread& thread = scene.threads.at(tid);
  const waits::Process& process = scene.processes.at(thread.pid);
  return {{"tid", tid},
          {"pid", thread.pid},
          {"process", text_or_null(process.name)},
          {"name", text_or_null(thread.name)},
          {"state", thread.state ? text_or_null(std::string(dump::thread_state_name(*thread.state))) : Json()},
          {"wait_reason", thread.wait_reason ? Json(cpu::wait_reason_name(*thread.wait_reason)) : Json()},
          {"suspend_count", integer_or_null(thread.suspend_count)},
          {"debugged", process.is_debugged ? Json(*process.is_debugged) : Json()}};
}

Json wait_end_json(const waits::Scene& scene, const waits::Chain& chain) {
  return {{"cause", kWaitCauses.at(static_cast<size_t>(chain.cause))},
          {"tid", integer_or_null(chain.tid)},
          {"pid", integer_or_null(chain.pid)},
          {"process", chain.pid ? text_or_null(scene.processes.at(*chain.pid).name) : Json()},
          {"debugger_pid", integer_or_null(chain.debugger_pid)},
          {"blocked", chain.waiters.size()},
          {"longest_wait_ns", integer_or_null(chain.longest_wait)},
          {"text", waits::describe_chain(scene, chain)}};
}

// total, threads, items and next.
Json wait_edges_json(const Request& request, const waits::Scene& scene, const std::vector<waits::Chain>& chains,
                     std::optional<Nanos> ts) {
  struct Edge {
    uint32_t tid = 0;
    size_t end = 0;
    bool in_ring = false;
  };
  std::vector<Edge> edges;
  for (size_t end = 0; end < chains.size(); ++end) {
    size_t place = 0;
    for (const uint32_t tid : chains[end].waiters) edges.push_back({tid, end, place++ < chains[end].ring.size()});
  }
  std::set<uint32_t> named;
  const Json page = page_of(request, edges, [&](const Edge& edge) -> Json {
    const waits::Wait& wait = scene.waits.at(edge.tid);
    named.insert({edge.tid, wait.holder_tid.value_or(edge.tid)});
    return {{"tid", edge.tid},
            {"pid", scene.threads.at(edge.tid).pid},
            {"kind", kWaitKinds.at(static_cast<size_t>(wait.kind))},
            {"object", text_or_null(wait.object)},
            {"waits_for_tid", integer_or_null(wait.holder_tid)},
            {"waits_for_pid", integer_or_null(wait.holder_pid)},
            {"since_ts", ts && wait.duration ? Json(*ts - *wait.duration) : Json()},
            {"wait_ns", integer_or_null(wait.duration)},
            {"in_deadlock", edge.in_ring},
            {"end", edge.end}};
  });
  Json reply = {{"total", edges.size()}, {"threads", Json::array()}};
  for (const uint32_t tid : named) reply["threads"].push_back(wait_thread_json(scene, tid));
  reply.update(page);
  return reply;
}

}  // namespace

Fields wait_chain_parameters() {
  return {{"pid", schema::integer(0, UINT32_MAX), "Only the chains that this process is part of."},
          {"tid", schema::integer(0, UINT32_MAX), "Only the chain that this thread is part of."},
          {"min_wait", schema::text(), "Only chains in which a wait has lasted this long, such as 5s."}};
}

Schema wait_chains_schema(const Fields& extra) {
  const Schema ids = schema::array(schema::integer());
  const Schema finding = schema::object(finding_fields("deadlock, stuck_wait_chain, long_wait or process_cycle"));
  const Schema cycle = schema::object({{"pids", ids, "In rising order."}, {"text", schema::text(), "One sentence."}});
  const Fields own = {
      {"source", schema::choice({"events", "dump", "live"}), "ALPC events, a kernel dump, or the running machine."},
      {"ts", nullable_integer(), "The moment, in a trace."},
      {"time", schema::time(), "The moment, in RFC 3339."},
      {"findings", schema::array(finding), "The few that stand out, the gravest first."},
      {"deadlocks", schema::array(ids), "Rings of threads, each of which waits for the next."},
      {"process_cycles", schema::array(cycle), "Processes that wait for each other without a deadlock."},
      {"ends", schema::array(wait_end_schema()), "Where the chains end, the gravest first."},
      {"warnings", schema::array(schema::text()), "What may be missing."},
      {"total", schema::integer(), "How many waits there are on all pages."},
      {"threads", schema::array(wait_thread_schema()), "Those that this page's waits name."}};
  return schema::page(wait_edge_schema(), own + extra);
}

Json wait_chains_json(const Request& request, const waits::Scene& scene, const WaitMoment& moment) {
  const std::vector<waits::Chain> chains = waits::find_chains(scene, requested_chains(request));
  Json reply = {{"source", moment.source},   {"ts", integer_or_null(moment.ts)}, {"time", moment.time.to_string()},
                {"findings", Json::array()}, {"deadlocks", Json::array()},       {"process_cycles", Json::array()},
                {"ends", Json::array()},     {"warnings", scene.warnings}};
  for (const storage::Finding& finding : storage::wait_findings(scene, chains)) {
    reply["findings"].push_back(finding_json(finding));
  }
  for (const waits::Chain& chain : chains) {
    if (!chain.ring.empty()) reply["deadlocks"].push_back(chain.ring);
    reply["ends"].push_back(wait_end_json(scene, chain));
  }
  for (const std::vector<uint32_t>& pids : waits::find_process_cycles(scene, chains)) {
    reply["process_cycles"].push_back({{"pids", pids}, {"text", waits::describe_process_cycle(scene, pids)}});
  }
  reply.update(wait_edges_json(request, scene, chains, moment.ts));
  return reply;
}

}  // namespace etwlens::api
