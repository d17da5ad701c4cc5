#include "storage/bundle/import.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "decoder/archive/archive.h"
#include "decoder/ipt/input/payload.h"
#include "storage/bundle/records.h"
#include "storage/ingest/excerpt_writer.h"
#include "storage/queries/ipt/images.h"
#include "storage/store.h"
#include "storage/symbols/keeper.h"
#include "storage/trace/own_files.h"

namespace etwlens::storage {
namespace {

constexpr std::string_view kRecordSubject = "A record of the bundle";
constexpr std::string_view kLongerThanLayout = "a record is longer than its layout";
constexpr size_t kRecordHeadSize = 5;
constexpr size_t kMaxSmallRecordBytes = 4 << 20;
constexpr uint64_t kMaxStateBytes = uint64_t{512} << 20;
// Each stays in memory while the trace is read. Events that keep changing their clock would make one each.
constexpr uint64_t kMaxImportedChunks = 1'000'000;
constexpr uint64_t kRecordsBetweenReports = 4096;
constexpr uint64_t kRecordsBetweenCounts = 65'536;

// Reads the file front to back, a piece at a time.
class RecordStream {
 public:
  struct Head {
    BundleRecord kind;
    uint32_t size;
  };

  explicit RecordStream(const ByteSource& file) : file_(file) {}

  uint64_t offset() const { return offset_; }
  uint64_t remaining() const { return file_.size() - offset_; }

  // The bytes last until the next call.
  Bytes take(size_t count) {
    if (count > remaining()) refuse_bundle("it is cut short");
    if (offset_ + count > piece_offset_ + piece_.size()) {
      piece_ = file_.read(offset_, std::max(count, archive::kPieceSize));
      piece_offset_ = offset_;
    }
    return Bytes(piece_).subspan(std::exchange(offset_, offset_ + count) - piece_offset_, count);
  }

  Head head() {
    ByteCursor in(take(kRecordHeadSize), kRecordSubject);
    return {in.read<BundleRecord>(), in.u32()};
  }

  ByteCursor body(Head head) {
    size_t most = kMaxSmallRecordBytes;
    if (head.kind == BundleRecord::kEvent) most += ipt::kMaxFileSize;
    if (head.kind == BundleRecord::kManifest) most = events::kMaxManifestBytes;
    check_bundle_limit(head.size, most, "bytes in a record of this kind");
    return {take(head.size), kRecordSubject};
  }

 private:
  const ByteSource& file_;
  uint64_t offset_ = 0;
  uint64_t piece_offset_ = 0;
  ByteBuffer piece_;
};

void check_bundle_version(uint16_t version) {
  if (version == 0) refuse_bundle("it has no format version");
  if (version <= kBundleVersion) return;
  throw Error(ErrorCode::kUnreadable,
              fmt::format("The bundle has format version {}, and this etwlens reads only up to version {}.", version,
                          kBundleVersion),
              "It was made by a newer etwlens. Update this one.");
}

class BundleImport {
 public:
  BundleImport(RecordStream& records, TraceWriter& writer, const TraceInfo& info)
      : records_(records), writer_(writer), excerpt_(writer, info) {}

  void run(Progress& progress) {
    for (uint64_t count = 1; !has_ended_; ++count) {
      if (count % kRecordsBetweenReports == 0) {
        progress.report(records_.offset(), records_.offset() + records_.remaining());
      }
      if (count % kRecordsBetweenCounts == 0) check_chunks();
      const RecordStream::Head head = records_.head();
      if (head.kind == BundleRecord::kImage) {
        add_image(head.size, progress);
        continue;
      }
      ByteCursor in = records_.body(head);
      if (head.kind >= BundleRecord::kFirstOptional) continue;
      add(head.kind, in);
      if (!in.at_end()) refuse_bundle(kLongerThanLayout);
    }
    if (records_.remaining() != 0) refuse_bundle("bytes follow its end");
    progress.check();
  }

 private:
  void add(BundleRecord kind, ByteCursor& in) {
    switch (kind) {
      case BundleRecord::kClock: clock_ = read_bundle_clock(in); break;
      case BundleRecord::kType:
        types_.push_back(read_bundle_type(in));
        check_bundle_limit(types_.size(), kMaxEventTypes, "types of event");
        break;
      case BundleRecord::kEvent: add_event(in); break;
      case BundleRecord::kProcess:
      case BundleRecord::kThread:
      case BundleRecord::kModule: add_state(kind, in); break;
      case BundleRecord::kEarlierProcesses: add_earlier_processes(in); break;
      case BundleRecord::kManifest: add_manifest(in.rest()); break;
      case BundleRecord::kImageName: image_ = read_bundle_image_name(in); break;
      case BundleRecord::kEnd:
        if (in.u64() != events_) refuse_bundle("it has another number of events than it states");
        has_ended_ = true;
        break;
      default: refuse_bundle("a record is of an unknown kind, or out of place");
    }
  }

  void add_event(ByteCursor& in) {
    const uint64_t type = in.varint();
    if (type >= types_.size() || !clock_) refuse_bundle("an event has no type or no clock");
    const Event event = read_bundle_event(in, types_[type], previous_time_);
    previous_time_ = event.raw_time;
    excerpt_.add_event(event, *clock_);
    ++events_;
  }

  void add_state(BundleRecord kind, ByteCursor& in) {
    check_bundle_limit(++state_records_, kMaxBundleStateRecords, "records of processes, threads and modules");
    check_bundle_limit(state_bytes_ += in.remaining(), kMaxStateBytes, "bytes of processes, threads and modules");
    const TimedState state = read_bundle_state(in, kind);
    excerpt_.add_state(state.record, state.ts);
  }

  void add_earlier_processes(ByteCursor& in) {
    check_bundle_limit(++reused_pids_, kMaxBundleStateRecords, "reused pids");
    const uint32_t pid = in.u32();
    excerpt_.add_earlier_processes(pid, in.i64());
  }

  // One that does not parse would make the trace unreadable.
  void add_manifest(Bytes file) {
    check_bundle_limit(++manifests_, kMaxBundleManifests, "manifests");
    check_bundle_limit(manifest_bytes_ += file.size(), kMaxBundleManifestBytes, "bytes of manifests");
    try {
      events::parse_manifest(file);
    } catch (const Error&) {
      refuse_bundle("a manifest in it cannot be read");
    }
    add_own_manifest(writer_.database(), file);
  }

  void add_image(uint64_t size, const Progress& progress) {
    const std::optional<SymbolFile> image = std::exchange(image_, std::nullopt);
    if (!image) refuse_bundle("an image has no name");
    check_bundle_limit(++images_, kMaxBundleImages, "images");
    check_bundle_limit(size, kMaxArtifactBytes, "bytes in one image");
    check_bundle_limit(image_bytes_ += size, kMaxIptImageBytes, "bytes of images");
    os::create_folder(writer_.images_folder());
    os::TempFile file(writer_.images_folder());
    while (file.size() < size) {
      progress.check();
      file.append(records_.take(std::min<uint64_t>(size - file.size(), archive::kPieceSize)));
    }
    try {
      check_build(os::InputFile(file.path()), *image);
    } catch (const Error&) {
      refuse_bundle(fmt::format("what it has for the key {} is not the image of that build", image->key));
    }
    file.keep_as(own_image_path(writer_.images_folder(), image->name, image->key));
  }

  void check_chunks() {
    const int64_t chunks = writer_.database().integer("SELECT count(*) FROM chunks");
    check_bundle_limit(static_cast<uint64_t>(chunks), kMaxImportedChunks, "chunks of events");
  }

  RecordStream& records_;
  TraceWriter& writer_;
  ExcerptWriter excerpt_;
  std::vector<EventType> types_;
  std::optional<Clock> clock_;
  std::optional<SymbolFile> image_;  // whose bytes come next
  int64_t previous_time_ = 0;
  bool has_ended_ = false;
  uint64_t events_ = 0;
  uint64_t state_records_ = 0;
  uint64_t state_bytes_ = 0;
  uint64_t reused_pids_ = 0;
  uint64_t manifests_ = 0;
  uint64_t manifest_bytes_ = 0;
  uint64_t images_ = 0;
  uint64_t image_bytes_ = 0;
};

}  // namespace

TraceInfo import_bundle(Store& store, const std::string& name, const ByteSource& file, Progress& progress) {
  RecordStream records(file);
  records.take(kBundleSignature.size());
  check_bundle_version(load<uint16_t>(records.take(sizeof(uint16_t)).data()));
  const RecordStream::Head head = records.head();
  if (head.kind != BundleRecord::kTrace) refuse_bundle("it does not begin by describing its trace");
  ByteCursor in = records.body(head);
  const TraceInfo info = read_bundle_trace(in);
  if (!in.at_end()) refuse_bundle(kLongerThanLayout);
  // A raw stream's snapshots have no time of day. No other kind may be claimed: some stand for a session or a dump.
  const TraceLabel label{name, std::string(info.kind == kHeapStreamTraceKind ? kHeapStreamTraceKind : kBundleTraceKind),
                         info.made_up};
  const RecordingInfo recording{
      .start = info.start, .os_build = info.os_build, .cpus = info.cpus, .pointer_size = info.pointer_size};
  return store.add_trace(label, recording, [&](TraceWriter& writer) {
    BundleImport(records, writer, info).run(progress);
    return RecordingOutcome{.warnings = info.warnings};
  });
}

}  // namespace etwlens::storage
