#include "storage/ingest/state_recorder.h"

namespace etwlens::storage {

StateRecorder::StateRecorder(sqlite::Database& database)
    : insert_process_(database.prepare("INSERT INTO process_records VALUES(?, ?, ?, ?, ?, ?, ?, ?)")),
      insert_thread_(database.prepare("INSERT INTO thread_records VALUES(?, ?, ?, ?, ?)")),
      insert_image_(database.prepare("INSERT INTO image_records VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)")) {}

void StateRecorder::record(const Event& event, Nanos ts) {
  if (const std::optional<events::StateRecord> state = events::read_state_record(event)) record(*state, ts);
}

void StateRecorder::record(const events::StateRecord& state, Nanos ts) {
  std::visit([this, ts](const auto& one) { insert(one, ts); }, state);
}

void StateRecorder::insert(const events::ProcessRecord& process, Nanos ts) {
  insert_process_.run(process.pid, ts, process.change, process.parent_pid, process.key, process.exit_status,
                      process.name, process.command_line);
}

void StateRecorder::insert(const events::ThreadRecord& thread, Nanos ts) {
  insert_thread_.run(thread.tid, ts, thread.change, thread.pid, thread.name);
}

void StateRecorder::insert(const events::ImageRecord& image, Nanos ts) {
  insert_image_.run(image.pid, ts, image.change, image.base, image.size, image.time_stamp, image.path, image.pdb,
                    image.pdb_key);
}

}  // namespace etwlens::storage
