#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "decoder/ipt/code/placement.h"
#include "decoder/ipt/flow/shared_code.h"
#include "storage/ids.h"
#include "storage/lru_cache.h"
#include "storage/queries/ipt/images.h"

namespace etwlens::storage {

class Store;
class StoredEvent;
class TraceReader;

constexpr size_t kMaxIptImages = 1024;

struct GivenImage {
  std::string name;
  ipt::SharedImage image;
  std::optional<uint64_t> base;
};

// Where the code comes from, besides the images that match the trace's modules by key.
struct IptCodeOptions {
  std::vector<ipt::Placement> images;       // uploads, by id or name
  std::vector<GivenImage> given;            // files that are in no store
  std::string dump;                         // a trace that was made from a dump
  std::optional<bool> import_optimization;  // by default, whichever fits
  bool wait_for_downloads = false;
};

// One event's trace and the code around it, before any decode. It does not refer to the reader that it came from.
struct IptRecording {
  ByteBuffer trace;  // unwrapped
  std::shared_ptr<ipt::SharedCode> code;
  std::shared_ptr<IptImages> images;  // null if there is no symbol library
  std::optional<bool> import_optimization;
};

// A recording with its code settled: all that a decode needs. Any thread may make it, and any number use it.
class IptInput {
 public:
  // Unless the recording says whether imports were optimized, this decodes its start both ways.
  IptInput(IptRecording recording, Progress& progress);

  Bytes trace() const { return recording_.trace; }
  const ipt::AddressSpace& code() const { return recording_.code->space(way()); }
  ipt::ImportOptimization import_optimization() const { return optimization_; }
  // Nothing if none was needed.
  const std::optional<ipt::OptimizationTrial>& trial() const { return trial_; }
  // Whether import optimization was forced, and a trial would choose the other way.
  bool is_forced_wrongly(Progress& progress) const;
  IptImages* images() const { return recording_.images.get(); }

  // The blocks that the sink is given live as long as the input.
  ipt::FlowSummary decode(ipt::PathSink& sink, Progress& progress, const ipt::FlowOptions& options = {}) const;

  Frame frame_at(uint64_t address) const;
  // Null if the module has neither a PDB nor an image.
  std::shared_ptr<const symbols::ModuleSymbols> symbols_of(const ipt::Module& module) const;

 private:
  ipt::ImportOptimization way() const;

  IptRecording recording_;
  std::optional<ipt::OptimizationTrial> trial_;
  ipt::ImportOptimization optimization_ = ipt::ImportOptimization::kEither;
};

// For a trace that is in no store. Its frames have modules and offsets, but no names.
IptRecording lone_ipt_recording(ByteBuffer trace, const std::vector<GivenImage>& images,
                                std::optional<bool> import_optimization = std::nullopt);

// Gives the recordings of one trace, on its reader's thread. Those with the same modules share their code and its
// decoded blocks. The store and the reader's Progress must outlive the recordings.
class IptSource {
 public:
  IptSource(Store& store, TraceReader& reader, const IptCodeOptions& options = {});

  // Throws kNotFound unless it is a ProcessorTrace event, kUnreadable if it is damaged, and Error if the dump or the
  // images contradict the modules that its process had at its time.
  IptRecording recording(const StoredEvent& event);
  IptInput input(EventId id);

 private:
  using Mapped = std::vector<const Module*>;

  std::shared_ptr<ipt::SharedCode> assemble(const Mapped& mapped) const;

  TraceReader& reader_;
  std::shared_ptr<IptImages> images_;
  std::vector<GivenImage> given_;
  std::shared_ptr<const ipt::DumpCode> dump_;
  std::optional<bool> import_optimization_;
  std::string uploads_;  // tells which images are uploaded
  LruCache<Mapped, ipt::SharedCode> codes_;
};

}  // namespace etwlens::storage
