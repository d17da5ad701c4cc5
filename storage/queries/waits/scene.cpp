#include "storage/queries/waits/scene.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/waits/alpc.h"
#include "decoder/waits/dumped.h"
#include "storage/queries/cpu/switch_scan.h"
#include "storage/queries/dump/stored_dump.h"

namespace etwlens::storage {
namespace {

class AlpcSceneBuilder {
 public:
  AlpcSceneBuilder(TraceReader& reader, Nanos ts) : reader_(reader), ts_(ts) {}

  waits::Scene build() && {
    for (const waits::AlpcCall& call : replay()) add(call);
    note_states_of_ends();
    Nanos longest = 0;
    for (const auto& [tid, wait] : scene_.waits) longest = std::max(longest, wait.duration.value_or(0));
    if (!scene_.waits.empty() && !reader_.info().losses_in({ts_ - longest, ts_ + 1}).empty()) {
      scene_.warnings.emplace_back("Events were lost after some of these waits began, so they may have ended unseen.");
    }
    return std::move(scene_);
  }

 private:
  std::vector<waits::AlpcCall> replay() {
    waits::AlpcReplay calls;
    uint64_t unreadable = 0;
    EventScan scan(reader_, {.range = {.to = ts_ + 1}, .type = is_alpc_record});
    while (const StoredEvent* const event = scan.next()) {
      const waits::AlpcAct act{event->tid(), event->pid(), event->ts()};
      if (act.tid == kNoId || act.pid == kNoId || !calls.add(event->record(), act)) ++unreadable;
    }
    if (unreadable != 0) {
      scene_.warnings.push_back(
          fmt::format("{} of the ALPC events are cut short or name no thread, and were left out.", unreadable));
    }
    return calls.open_calls();
  }

  bool has_exited_since(const waits::AlpcAct& act) const {
    const Thread* const thread = reader_.index().threads.at(act.tid, act.ts);
    return thread != nullptr && thread->end && *thread->end >= act.ts && *thread->end <= ts_;
  }

  void add(const waits::AlpcCall& call) {
    if (has_exited_since(call.waiter)) return;
    list_thread(call.waiter);
    waits::Wait& wait = scene_.waits[call.waiter.tid] = {.kind = waits::Kind::kAlpc,
                                                         .object = fmt::format("message {}", call.message),
                                                         .duration = ts_ - call.waiter.ts};
    if (!call.receiver) return;
    list_process(*call.receiver);
    wait.holder_pid = call.receiver->pid;
    if (call.was_passed_on) return;
    wait.is_abandoned = has_exited_since(*call.receiver);
    if (wait.is_abandoned) return;
    list_thread(*call.receiver);
    wait.holder_tid = call.receiver->tid;
    receivers_.push_back(*call.receiver);
  }

  void list_thread(const waits::AlpcAct& act) {
    const Thread* const thread = reader_.index().threads.at(act.tid, ts_);
    scene_.threads[act.tid] = {act.pid, thread != nullptr ? thread->name : ""};
    list_process(act);
  }

  void list_process(const waits::AlpcAct& act) {
    const Process* const process = reader_.index().processes.at(act.pid, act.ts);
    scene_.processes[act.pid] = {process != nullptr ? process->name : ""};
  }

  void note_states_of_ends() {
    std::map<uint32_t, waits::Thread*> ends;
    Nanos from = ts_;
    for (const waits::AlpcAct& receiver : receivers_) {
      if (scene_.waits.contains(receiver.tid)) continue;
      ends[receiver.tid] = &scene_.threads.at(receiver.tid);
      from = std::min(from, receiver.ts);
    }
    if (ends.empty()) return;
    const auto note = [&ends](uint32_t tid, cpu::ThreadState state, std::optional<uint8_t> reason) {
      const auto end = ends.find(tid);
      if (end == ends.end()) return;
      end->second->state = static_cast<uint8_t>(state);
      end->second->wait_reason = reason;
    };
    SwitchScan scan(reader_, {from, ts_ + 1});
    for (const cpu::ContextSwitch& last : scan.last_before()) note(last.new_tid, cpu::ThreadState::kRunning, {});
    while (const cpu::ContextSwitch* const change = scan.next()) {
      note(change->old_tid, change->old_state, change->wait_reason);
      note(change->new_tid, cpu::ThreadState::kRunning, {});
    }
  }

  TraceReader& reader_;
  Nanos ts_;
  waits::Scene scene_;
  std::vector<waits::AlpcAct> receivers_;
};

}  // namespace

bool is_alpc_record(const TypeInfo& type) {
  return waits::is_alpc_step(type.type);
}

waits::Scene alpc_scene_at(TraceReader& reader, Nanos ts) {
  return AlpcSceneBuilder(reader, ts).build();
}

StoredWaits waits_in_trace(TraceReader& reader, std::optional<Nanos> at) {
  const TraceInfo& trace = reader.info();
  const Nanos ts = std::max(std::min(at.value_or(trace.last_ts), trace.last_ts), trace.first_ts);
  if (!is_dump(trace) || ts < dump_ts(reader)) return {alpc_scene_at(reader, ts), ts};
  const std::shared_ptr<const dump::Dump> dump = open_dump(reader);
  if (!waits::holds_waits(*dump)) {
    StoredWaits stored{alpc_scene_at(reader, ts), ts};
    stored.scene.warnings.emplace_back(
        "A process's dump or a triage dump does not tell who waits for whom; that takes a kernel dump such as "
        "MEMORY.DMP or a live one.");
    return stored;
  }
  const dump::Kernel kernel = kernel_of(*dump, reader.symbols());
  return {waits::read_dumped_scene(kernel, dump::read_tasks(kernel, reader.progress()), reader.progress()),
          dump_ts(reader), true};
}

}  // namespace etwlens::storage
