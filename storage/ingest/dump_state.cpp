#include "storage/ingest/dump_state.h"

#include "storage/ingest/state_recorder.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/trace/trace_file.h"

namespace etwlens::storage {

void record_dump_state(sqlite::Database& database, const dump::Dump& dump, const dump::Tasks& tasks, Nanos ts) {
  constexpr events::StateChange kExists = events::StateChange::kRundown;
  StateRecorder recorder(database);
  for (const dump::Process& process : tasks.processes) {
    recorder.record(events::ProcessRecord{.change = kExists,
                                          .pid = process.pid,
                                          .parent_pid = process.parent_pid,
                                          .key = process.object,
                                          .name = process.name},
                    ts);
  }
  for (const dump::Thread& thread : tasks.threads) {
    recorder.record(events::ThreadRecord{kExists, thread.pid, thread.tid, thread.name}, ts);
  }
  const uint32_t pid = dump.process ? dump.process->pid : 0;
  for (const dump::Module& module : dump.modules) {
    recorder.record(events::ImageRecord{kExists, pid, module.base, module.size, module.time_stamp, module.path,
                                        module.pdb, module.pdb_key},
                    ts);
  }
}

void record_dump_state_again(sqlite::Database& database, const std::string& path) {
  if (!os::exists(dump_file_path(path))) return;
  const os::InputFile file(dump_file_path(path));
  const dump::Dump dump = dump::read_dump(file);
  const dump::Kernel kernel(dump, nullptr);
  record_dump_state(database, dump, dump::read_tasks(kernel, Progress()),
                    database.integer("SELECT ts FROM dump_reading"));
  if (dump.is_kernel() && !kernel.is_build_known()) database.execute("UPDATE dump_reading SET awaits_symbols = 1");
}

}  // namespace etwlens::storage
