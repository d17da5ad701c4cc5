#include "api/routes/dump/threads.h"

#include <nlohmann/json.hpp>

#include "api/routes/dump/stacks.h"
#include "api/routes/values.h"
#include "decoder/cpu/context_switch.h"
#include "decoder/dump/tasks.h"
#include "storage/queries/dump/stored_dump.h"

namespace etwlens::api {

Fields DumpThreadFields::fields() {
  const Fields own = {
      {"suspend_count", nullable_integer(), "In a dump. Taking a dump often suspends each thread once."},
      {"freeze_count", nullable_integer(), "In a kernel dump: 1 if a debugger or Windows froze its process."},
      {"age_ns", nullable_integer(), "In a dump: how long it had existed."},
      {"state", nullable_text(), "In a kernel dump: running, ready, waiting and so on."},
      {"wait_reason", nullable_text(), "In a kernel dump: why it waits, such as WrLpcReply."},
      {"cpu", nullable_integer(), "In a kernel dump: the processor that ran it."},
      {"faulted", schema::nullable(schema::boolean()), "In a dump: whether the exception or the crash was its."},
      {"entry", schema::nullable(frame_schema()), "In a dump: the function in which it began."}};
  return own + dump_stack_fields();
}

DumpThreadFields::DumpThreadFields(storage::TraceReader& reader) : reader_(reader) {
  if (!storage::is_dump(reader.info())) return;
  dump_ = storage::open_dump(reader);
  stacks_ = std::make_unique<storage::DumpStacks>(reader, *dump_);
  dump::Tasks tasks = dump::read_tasks(storage::kernel_of(*dump_, reader.symbols()), reader.progress());
  for (dump::Thread& thread : tasks.threads) threads_.try_emplace(thread.tid, std::move(thread));
}

void DumpThreadFields::add(Json& item, const storage::Thread& thread) const {
  static const Fields all = fields();
  for (const Field& field : all) item[field.name] = nullptr;
  const auto found = threads_.find(thread.tid);
  if (found == threads_.end() || found->second.pid != thread.pid || thread.end) return;
  const dump::Thread& dumped = found->second;
  item["suspend_count"] = integer_or_null(dumped.suspend_count);
  item["freeze_count"] = integer_or_null(dumped.freeze_count);
  // A user dump's time is in whole seconds, so it can lie before a thread's start.
  if (dumped.created && dump_->time) item["age_ns"] = std::max<Nanos>(dump_->time->since(*dumped.created), 0);
  if (dumped.state) item["state"] = text_or_null(std::string(dump::thread_state_name(*dumped.state)));
  if (dumped.wait_reason) item["wait_reason"] = cpu::wait_reason_name(*dumped.wait_reason);
  item["cpu"] = integer_or_null(dumped.cpu);
  item["faulted"] = dumped.faulted;
  if (dumped.start_address != 0) {
    item["entry"] = frame_json(storage::dump_frame(reader_.symbols(), *dump_, dumped.start_address));
  }
  add_dump_stack(item, stacks_->of_thread(dumped));
}

}  // namespace etwlens::api
