#include "storage/trace/stored_event.h"

#include "decoder/events/providers.h"
#include "storage/symbols/symbolizer.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {
namespace {

// ETW's own limit is 64 KB; only an imported Intel PT file makes a larger event.
constexpr size_t kMaxDecodedPayload = 256 << 10;

}  // namespace

StoredEvent::StoredEvent(TraceReader& reader, const ChunkSummary& chunk, size_t row)
    : reader_(&reader), chunk_(&chunk), headers_(reader.chunks().headers(chunk)), row_(row) {}

const TypeInfo& StoredEvent::type() const {
  return reader_->index().types[type_id()];
}

uint32_t StoredEvent::pid() const {
  return reader_->index().threads.pid_of(subject(), ts());
}

const Process* StoredEvent::process() const {
  return reader_->index().processes.at(pid(), ts());
}

Event StoredEvent::record() const {
  if (!body_) body_ = reader_->chunks().body(*chunk_);
  return body_->event(*headers_, row_, type().type);
}

events::DecodedEvent StoredEvent::decode() const {
  const Event event = record();
  if (event.payload.size() > kMaxDecodedPayload) {
    return {.problem = "The payload is too large to show as fields. The event's /payload route gives its bytes."};
  }
  return reader_->index().schemas->decode(event);
}

std::optional<StackId> StoredEvent::stack_id() const {
  const std::optional<JoinedStack> joined = join_stack();
  return joined ? std::optional(joined->id()) : std::nullopt;
}

std::optional<Stack> StoredEvent::stack() const {
  const std::optional<JoinedStack> joined = join_stack();
  if (!joined) return std::nullopt;
  // The addresses are those of the thread that ran: for a process start, a thread of the parent.
  const TraceIndex& index = reader_->index();
  const Thread* const thread = index.threads.at(joined->tid, ts());
  const Subject writer = headers_->writers[header().writer];
  const uint32_t thread_pid = thread != nullptr ? thread->pid : pid();
  const Process* const running = index.processes.at(writer.tid == joined->tid ? writer.pid : thread_pid, ts());

  return Stack{.id = joined->id(),
               .complete = joined->complete,
               .frames = reader_->symbols().stack(running, reader_->stacks().addresses(*joined), ts())};
}

std::vector<uint64_t> StoredEvent::stack_addresses() const {
  const std::optional<JoinedStack> joined = join_stack();
  return joined ? reader_->stacks().addresses(*joined) : std::vector<uint64_t>();
}

std::optional<JoinedStack> StoredEvent::join_stack() const {
  // These share their time with the event that they describe, whose stack is not theirs.
  const Guid& provider = type().type.provider;
  if (provider == providers::kStackWalk || provider == providers::kImageId) return std::nullopt;
  return reader_->stacks().join({.id = id(),
                                 .ts = ts(),
                                 .cpu = cpu(),
                                 .writer_tid = headers_->writers[header().writer].tid,
                                 .subject_tid = tid()});
}

}  // namespace etwlens::storage
