#include "storage/live/recorder.h"

#include <algorithm>
#include <utility>

#include "storage/ingest/trace_writer.h"
#include "storage/live/expiry.h"
#include "storage/live/notes.h"
#include "storage/os/process.h"
#include "storage/store.h"

namespace etwlens::storage {
namespace {

// Pruning, and readers that load each new revision, leave holes in the heap.
constexpr uint64_t kCommitsBetweenTrims = 8;

// All that must be made afresh from the file after a failed write.
struct OpenFile {
  OpenFile(Store& store, const std::shared_ptr<Trace>& trace, const RecorderOptions& options,
           const std::vector<Clock>& clocks)
      : editor(trace, Expiry::max_log_bytes(options.retention), options.reader_patience),
        ingest(editor.database(), editor.info(), clocks,
               [this](const SealedChunk& chunk) {
                 expiry.note(chunk);
                 chunk_bytes += chunk.bytes;
               }),
        expiry(store, options.retention, editor, ingest.stacks()) {}

  uint64_t written_bytes() { return chunk_bytes + ingest.stacks().stored_bytes(); }

  TraceEditor editor;
  Ingest ingest;
  Expiry expiry;
  uint64_t chunk_bytes = 0;
  uint64_t written_at_commit = 0;
};

std::shared_ptr<Trace> create_trace(Store& store, const RecorderOptions& options, const RecordingInfo& recording) {
  const TraceLabel label{.name = options.name,
                         .kind = options.kind,
                         .made_up = options.made_up,
                         .session = options.session,
                         .is_always_on = options.is_always_on,
                         .is_by_hand = options.is_by_hand};
  const std::string id = store.add_trace(label, recording, [](TraceWriter&) { return RecordingOutcome(); }).id;
  const std::vector<std::shared_ptr<Trace>> traces = store.traces_of_session(options.session);
  return *std::ranges::find(traces, id, &Trace::id);
}

}  // namespace

class Recorder::State {
 public:
  State(Store& store, const RecorderOptions& options, const RecordingInfo& recording)
      : store_(store),
        options_(options),
        clocks_(recording.clocks),
        trace_(create_trace(store, options, recording)),
        now_(recording.start) {
    notes.start = recording.start;
  }

  // The session's earlier trace must be complete by now, as expiry may change it.
  void open() {
    attempt([] {});
  }

  const std::string& trace_id() const { return trace_->id(); }

  void add(const Event& event) {
    const Nanos ts = clocks_.at(event.clock).to_nanos(event.raw_time);
    unsaved_.range = {std::min(unsaved_.range.from, ts), std::max(unsaved_.range.to, ts + 1)};
    ++unsaved_.events;
    if (!file_) return;
    attempt([&] { file_->ingest.add(event); });
    // A flood is committed sooner, or a second of it could outgrow the log's limit.
    const uint64_t flood_bytes = Expiry::max_log_bytes(options_.retention) / 4;
    if (file_ && file_->written_bytes() - file_->written_at_commit > flood_bytes) commit(now_);
  }

  void set_clock(uint16_t index, const Clock& clock) {
    clocks_.resize(std::max<size_t>(clocks_.size(), index + 1U));
    clocks_[index] = clock;
    if (file_) attempt([&] { file_->ingest.set_clock(index, clock); });
  }

  void commit(FileTime now) {
    now_ = now;
    attempt([this] {
      gather();
      file_->expiry.run(now_);
      // A machine at rest is not woken to write nothing.
      if (notes_changed || unsaved_.events != 0 || file_->editor.has_changes()) file_->editor.commit();
      file_->written_at_commit = file_->written_bytes();
      unsaved_ = kNothingUnsaved;
      notes_changed = false;
    });
    if (++commits_ % kCommitsBetweenTrims == 0) os::return_free_memory();
  }

  void finish() noexcept {
    commit(now_);
    attempt([this] {
      gather();
      file_->editor.info().state = TraceState::kComplete;
      file_->editor.commit_and_close();
    });
    file_.reset();
    TraceInfo info = trace_->info();
    info.state = TraceState::kComplete;
    trace_->publish(std::move(info));
  }

  TraceInfo notes;  // the losses, anchors, facts and warnings, which outlast a failed write
  bool notes_changed = false;

 private:
  static constexpr Loss kNothingUnsaved{.stage = LossStage::kStore, .range = {kMaxNanos, -kMaxNanos}};

  void gather() {
    copy_notes(notes, file_->editor.info());
    file_->ingest.seal_all();
  }

  // A failure costs the events since the last commit, and those until the next one opens the file again.
  template <typename Write>
  void attempt(const Write& write) {
    try {
      if (!file_) reopen();
      write();
    } catch (const std::exception& failure) {
      file_.reset();
      add_warning(notes, std::string("Some events could not be stored. ") + failure.what());
      note_unsaved_as_lost();
    }
  }

  void reopen() {
    note_unsaved_as_lost();
    file_.emplace(store_, trace_, options_, clocks_);
  }

  // Readers are told at once, though the file may not take it yet.
  void note_unsaved_as_lost() {
    if (unsaved_.events == 0) return;
    add_loss(notes, std::exchange(unsaved_, kNothingUnsaved));
    notes_changed = true;
    TraceInfo info = trace_->info();
    copy_notes(notes, info);
    trace_->publish(std::move(info));
  }

  Store& store_;
  const RecorderOptions& options_;
  std::vector<Clock> clocks_;
  std::shared_ptr<Trace> trace_;
  FileTime now_;
  std::optional<OpenFile> file_;
  Loss unsaved_ = kNothingUnsaved;
  uint64_t commits_ = 0;
};

Recorder::Recorder(Store& store, const RecorderOptions& options, const RecordingInfo& recording)
    : store_(store), options_(options) {
  options_.retention.max_bytes = std::max(options_.retention.max_bytes, kMinRecordingBytes);
  begin_new_trace(recording);
}

Recorder::~Recorder() {
  state_->finish();
}

const std::string& Recorder::trace_id() const {
  return state_->trace_id();
}

void Recorder::begin_new_trace(const RecordingInfo& recording) {
  const std::unique_ptr<State> earlier = std::exchange(state_, std::make_unique<State>(store_, options_, recording));
  if (earlier) earlier->finish();
  state_->open();
}

void Recorder::add(const Event& event) {
  state_->add(event);
}

void Recorder::set_clock(uint16_t index, const Clock& clock) {
  state_->set_clock(index, clock);
}

void Recorder::note_loss(const Loss& loss) {
  add_loss(state_->notes, loss);
  state_->notes_changed = true;
}

void Recorder::anchor(Nanos ts, FileTime time) {
  state_->notes_changed |= add_anchor(state_->notes, {ts, time});
}

void Recorder::set_fact(const std::string& name, const std::string& value) {
  state_->notes.facts[name] = value;
  state_->notes_changed = true;
}

void Recorder::warn(const std::string& text) {
  state_->notes_changed |= add_warning(state_->notes, text);
}

void Recorder::commit(FileTime now) {
  state_->commit(now);
}

uint64_t Recorder::events_lost() const {
  return state_->notes.loss_in({}).store;
}

}  // namespace etwlens::storage
