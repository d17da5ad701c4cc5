#include "storage/import/dump_import.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/dump/loggers.h"
#include "storage/ingest/dump_state.h"
#include "storage/ingest/trace_writer.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

constexpr size_t kCopyPiece = 1 << 20;
constexpr uint64_t kDumpEventsBetweenChecks = 4096;
// No event is older than the boot, except that the clock may have been set since.
constexpr Nanos kClockSlack = 86'400 * kNanosPerSecond;

// All that one reading of a dump gives its trace.
class DumpReading {
 public:
  // `fallback_time` stands in where the dump has none.
  DumpReading(const dump::Kernel& kernel, FileTime fallback_time, Progress& progress)
      : kernel_(kernel),
        dump_(kernel.dump()),
        progress_(progress),
        time_(dump_.time.value_or(fallback_time)),
        tasks_(dump::read_tasks(kernel, progress)),
        loggers_(dump::find_loggers(kernel, progress)),
        start_(earliest_time()) {}

  RecordingInfo recording() const {
    RecordingInfo info{
        .start = start_, .os_build = dump_.os_build, .cpus = dump_.cpus, .pointer_size = dump_.pointer_size()};
    for (const dump::Logger& logger : loggers_.all) info.clocks.push_back(logger.clock(start_));
    return info;
  }

  RecordingOutcome write(TraceWriter& writer) const {
    uint16_t clock = 0;
    for (const dump::Logger& logger : loggers_.all) write_logger(writer, logger, ++clock);
    const Nanos ts = time_.since(start_);
    record_dump_state(writer.database(), dump_, tasks_, ts);
    writer.extend_to(ts);
    const bool awaits_symbols =
        dump_.is_kernel() && !kernel_.has_pdb() && (loggers_.were_scanned || !kernel_.is_build_known());
    writer.database().prepare("INSERT INTO dump_reading VALUES(?, ?)").run(ts, awaits_symbols);
    return {.buffers_lost = loggers_.damaged_buffers, .warnings = warnings()};
  }

 private:
  FileTime earliest_time() const {
    Nanos earliest = 0;
    for (const dump::Logger& logger : loggers_.all) {
      if (logger.first_raw > logger.last_raw) continue;
      const Nanos first = logger.clock(time_).to_nanos(logger.first_raw);
      earliest = std::min(earliest, first < -dump_.uptime - kClockSlack ? -dump_.uptime : first);
    }
    // A start is whole ticks, and must not pass the first event.
    constexpr Nanos kTick = 100;
    return time_.plus((earliest - (kTick - 1)) / kTick * kTick);
  }

  void write_logger(TraceWriter& writer, const dump::Logger& logger, uint16_t clock) const {
    uint64_t count = 0;
    dump::read_events(dump_, logger, [&](Event& event) {
      if (++count % kDumpEventsBetweenChecks == 0) progress_.check();
      event.clock = clock;
      writer.add(event);
    });
    const auto ts_of = [&](int64_t raw) {
      return logger.first_raw <= logger.last_raw ? std::optional(logger.clock(start_).to_nanos(raw)) : std::nullopt;
    };
    writer.database()
        .prepare("INSERT INTO dump_loggers VALUES(?, ?, ?, ?, ?, ?, ?, ?)")
        .run(logger.id, logger.name, logger.source, logger.buffer_size, logger.buffers.size(), count,
             ts_of(logger.first_raw), ts_of(logger.last_raw));
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = dump_.warnings;
    if (!dump_.time) all.emplace_back("The dump records no time of day, so that of its import stands in.");
    all.insert(all.end(), tasks_.warnings.begin(), tasks_.warnings.end());
    all.insert(all.end(), loggers_.warnings.begin(), loggers_.warnings.end());
    uint64_t recovered = 0;
    for (const dump::Logger& logger : loggers_.all) {
      if (logger.source == dump::LoggerSource::kScan) recovered += logger.events;
    }
    if (recovered != 0) {
      all.push_back(fmt::format(
          "{} events were recovered by scanning memory: some may be stale, and their times are estimates.{}", recovered,
          kernel_.has_pdb() ? "" : " With the kernel's PDB, they are read again from its list of loggers."));
    }
    return all;
  }

  const dump::Kernel& kernel_;
  const dump::Dump& dump_;
  Progress& progress_;
  FileTime time_;
  dump::Tasks tasks_;
  dump::Loggers loggers_;
  FileTime start_;
};

void keep_dump(const Unpacked::File& file, const std::string& scratch_folder, const std::string& destination,
               Progress& progress) {
  if (file.owner != nullptr) {
    file.owner->keep_as(destination);
    return;
  }
  os::TempFile copy(scratch_folder);
  ByteBuffer piece(kCopyPiece);
  while (const size_t count = file.source->read_at(copy.size(), piece)) {
    progress.report(copy.size(), file.source->size());
    copy.append(Bytes(piece).first(count));
  }
  copy.keep_as(destination);
}

}  // namespace

TraceInfo import_dump(Store& store, const TraceLabel& label, const Unpacked::File& file,
                      const std::vector<std::string>& warnings, Progress& progress) {
  const dump::Dump dump = dump::read_dump(*file.source);
  Symbolizer symbols(store.symbols(), progress);
  const dump::Kernel kernel = kernel_of(dump, symbols);
  const DumpReading reading(kernel, FileTime::now(), progress);
  return store.add_trace(label, reading.recording(), [&](TraceWriter& writer) {
    RecordingOutcome outcome = reading.write(writer);
    outcome.warnings.insert(outcome.warnings.end(), warnings.begin(), warnings.end());
    keep_dump(file, store.scratch_folder(), writer.dump_path(), progress);
    progress.check();
    return outcome;
  });
}

void refresh_dump(Store& store, const std::string& id_or_name, Progress& progress) {
  const TraceInfo trace = store.trace(id_or_name);
  if (!is_dump(trace)) return;
  std::shared_ptr<const dump::Dump> dump;
  FileTime time;
  {
    TraceReader reader = store.read(trace.id, progress);
    if (!dump_awaits_symbols(reader)) return;
    dump = open_dump(reader);
    time = trace.time_at(dump_ts(reader));
  }
  Symbolizer symbols(store.symbols(), progress);
  const dump::Kernel kernel = kernel_of(*dump, symbols);
  if (!kernel.has_pdb()) return;
  const DumpReading reading(kernel, time, progress);
  store.rewrite_trace(trace.id, reading.recording(), [&reading](TraceWriter& writer) { return reading.write(writer); });
}

void refresh_dumps(Store& store, Progress& progress) {
  for (const TraceInfo& trace : store.traces()) {
    try {
      refresh_dump(store, trace.id, progress);
    } catch (const Error&) {
      // Asking for that trace's dump tries again, and reports the cause.
      progress.check();
    }
  }
}

}  // namespace etwlens::storage
