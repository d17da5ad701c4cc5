#include "service/demo/demo.h"

#include <functional>
#include <utility>

#include "decoder/writers/etl_writer.h"
#include "service/demo/crash.h"
#include "service/demo/hang.h"
#include "service/demo/ledger_driver.h"
#include "service/demo/power.h"
#include "service/demo/programs.h"
#include "service/demo/story.h"
#include "storage/import/import.h"

namespace etwlens::demo {
namespace {

constexpr const char* kName = "demo";
constexpr const char* kCrashName = "demo-crash";
constexpr const char* kHangName = "demo-hang";

Events story() {
  const std::vector<Sleep> all_sleeps = sleeps();
  Events events;
  for (const Events& chapter :
       {machine_events(), cpu_events(), network_events(), deadlock_events(), heap_events(), power_events(all_sleeps),
        interrupt_events(all_sleeps), traced_call_events(), io_events()}) {
    events.insert(events.end(), chapter.begin(), chapter.end());
  }
  return events;
}

ByteBuffer file_of(Events events) {
  return writers::write_etl(std::move(events), {.cpus = kCpus, .logger_name = "etwlens demo (made up)"});
}

// One with another number of records is an older version's.
std::string import_once(storage::Store& store, const std::string& name, uint64_t records,
                        const std::function<ByteBuffer()>& make_file) {
  // For when a user's own trace has that name.
  const std::string other_name = "made-up-" + name;
  storage::ImportOptions options{.name = name, .made_up = true};
  for (const storage::TraceInfo& trace : store.traces()) {
    if (trace.name != name && trace.name != other_name) continue;
    if (!trace.made_up) {
      options.name = other_name;
    } else if (trace.events == records) {
      return trace.id;
    } else {
      store.delete_trace(trace.id);
    }
  }
  const ByteBuffer file = make_file();
  Progress progress;
  return storage::import_file(store, MemorySource(file), options, progress).id;
}

}  // namespace

ByteBuffer etl_file() {
  return file_of(story());
}

std::string install(storage::Store& store) {
  for (const ProgramFile& file : program_files()) store.artifacts().add(file.name, file.bytes);
  store.artifacts().add(std::string(ledger::kImageName), ledger::image_file());
  store.artifacts().add(std::string(ledger::kPdbName), ledger::pdb_file());
  Events events = story();
  const writers::KernelDumpSpec crash = watchdog_crash();
  import_once(store, kCrashName, crash.loggers.front().events.size(),
              [&] { return writers::write_kernel_dump(crash); });
  import_once(store, kHangName, 0, [] { return writers::write_kernel_dump(debugger_hang()); });
  const uint64_t records = events.size() + 1;  // with the file's header
  return import_once(store, kName, records, [&] { return file_of(std::move(events)); });
}

}  // namespace etwlens::demo
