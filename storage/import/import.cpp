#include "storage/import/import.h"

#include <fmt/core.h>

#include "decoder/etl/reader.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/writers/heap_writer.h"
#include "storage/bundle/import.h"
#include "storage/import/dump_import.h"
#include "storage/import/umdh_series.h"
#include "storage/import/unpack.h"
#include "storage/ingest/trace_writer.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/queries/heap/umdh.h"

namespace etwlens::storage {
namespace {

constexpr uint64_t kEventsBetweenReports = 4096;
constexpr std::string_view kNoTimes = "The file records no time of day, so the trace starts when it was imported.";

class Import {
 public:
  Import(Store& store, const ImportOptions& options, const Unpacked& unpacked, Progress& progress)
      : store_(store), options_(options), unpacked_(unpacked), progress_(progress) {}

  TraceInfo etl() {
    std::vector<etl::NamedSource> sources;
    for (const Unpacked::File& file : unpacked_.files()) sources.push_back({file.name, file.source});
    etl::Reader reader(std::move(sources));
    return add(kEtlTraceKind, reader.info(), [&](TraceWriter& writer) {
      for (uint64_t count = 0; const Event* const event = reader.next(); ++count) {
        if (count % kEventsBetweenReports == 0) progress_.report(reader.bytes_done(), reader.bytes_total());
        writer.add(*event);
      }
      return reader.outcome();
    });
  }

  TraceInfo bundle() {
    if (unpacked_.files().size() > 1) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("The zip holds {} bundles, and each is a trace by itself.", unpacked_.files().size()),
                  "Choose one with `member`, or send each by itself.");
    }
    return import_bundle(store_, options_.name, *unpacked_.files().front().source, progress_);
  }

  TraceInfo dump() {
    return import_dump(store_, {options_.name, std::string(kDumpTraceKind), options_.made_up},
                       unpacked_.files().front(), unpacked_.warnings(), progress_);
  }

  // Several streams make a series, in the order of their names.
  TraceInfo heap_streams() {
    return add(kHeapStreamTraceKind, {.start = FileTime::now()}, [&](TraceWriter& writer) {
      uint32_t instance = 0;
      for (const Unpacked::File& file : unpacked_.files()) {
        const writers::SnapshotOrigin origin{.at = {instance}, .instance = instance + 1};
        writers::write_snapshot_events(*file.source, origin, [&](const Event& event) {
          progress_.report(instance, unpacked_.files().size());
          writer.add(event);
        });
        ++instance;
      }
      return RecordingOutcome{.warnings = {std::string(kNoTimes)}};
    });
  }

  TraceInfo umdh_files() {
    const UmdhSeries series(unpacked_.files(), options_.umdh_base, progress_);
    return add(kUmdhTraceKind, {.start = series.start()}, [&](TraceWriter& writer) {
      series.write([&](const Event& event) {
        progress_.check();
        writer.add(event);
      });
      return RecordingOutcome{.warnings = series.warnings()};
    });
  }

  // Each file makes one ProcessorTrace event.
  TraceInfo processor_traces() {
    return add(kIntelPtTraceKind, {.start = FileTime::now()}, [&](TraceWriter& writer) {
      RecordingOutcome outcome{.warnings = {std::string(kNoTimes)}};
      int64_t count = 0;
      for (const Unpacked::File& file : unpacked_.files()) {
        progress_.check();
        const std::optional<ByteBuffer> bytes = processor_trace_in(file, outcome);
        const std::optional<ipt::Payload> payload = bytes ? ipt::Payload::parse(*bytes) : std::nullopt;
        if (!payload) continue;
        writer.add({.type = ipt::processor_trace_type(),
                    .raw_time = count++,
                    .pid = payload->pid,
                    .tid = payload->tid,
                    .payload = *bytes});
      }
      if (count == 0) refuse_unknown();
      return outcome;
    });
  }

 private:
  std::optional<ByteBuffer> processor_trace_in(const Unpacked::File& file, RecordingOutcome& outcome) const {
    if (file.source->size() > ipt::kMaxFileSize) {
      throw Error(ErrorCode::kTooLarge,
                  fmt::format("The file is not an .etl file or a heap snapshot, and Intel PT may have at most {} MiB.",
                              ipt::kMaxFileSize >> 20),
                  "If it is Intel PT, split it at a PSB packet and import the parts.");
    }
    try {
      return ipt::payload_from_file(file.source->read(0, file.source->size()));
    } catch (const Error& error) {
      if (unpacked_.files().size() == 1) throw;
      outcome.warnings.push_back(fmt::format("{} was left out. {}", file.name, error.detail()));
      return std::nullopt;
    }
  }

  TraceInfo add(std::string_view kind, const RecordingInfo& recording,
                const std::function<RecordingOutcome(TraceWriter&)>& fill) {
    return store_.add_trace({options_.name, std::string(kind), options_.made_up}, recording, [&](TraceWriter& writer) {
      RecordingOutcome outcome = fill(writer);
      outcome.warnings.insert(outcome.warnings.end(), unpacked_.warnings().begin(), unpacked_.warnings().end());
      progress_.check();
      return outcome;
    });
  }

  Store& store_;
  const ImportOptions& options_;
  const Unpacked& unpacked_;
  Progress& progress_;
};

TraceInfo import_any(Store& store, const Unpacked::File& file, const ImportOptions& options, Progress& progress) {
  const Unpacked unpacked(file, options.member, store.scratch_folder(), progress);
  Import files(store, options, unpacked, progress);
  switch (unpacked.files().front().content) {
    case Content::kEtl: return files.etl();
    case Content::kBundle: return files.bundle();
    case Content::kDump: return files.dump();
    case Content::kHeapStream: return files.heap_streams();
    case Content::kUmdh: return files.umdh_files();
    default: return files.processor_traces();
  }
}

}  // namespace

TraceInfo import_file(Store& store, const ByteSource& file, const ImportOptions& options, Progress& progress) {
  return import_any(store, {.name = options.name, .source = &file}, options, progress);
}

TraceInfo import_upload(Store& store, os::TempFile& upload, const ImportOptions& options, Progress& progress) {
  const os::InputFile file(upload);
  return import_any(store, {.name = options.name, .source = &file, .owner = &upload}, options, progress);
}

}  // namespace etwlens::storage
