#include "storage/bundle/export.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decoder/events/providers.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/redaction/redactor.h"
#include "storage/bundle/needed_images.h"
#include "storage/bundle/range.h"
#include "storage/bundle/writer.h"
#include "storage/store.h"
#include "storage/trace/event_scan.h"
#include "storage/trace/own_files.h"

namespace etwlens::storage {
namespace {

constexpr auto kHarmlessFacts =
    std::to_array<std::string_view>({"exit_latency_percent", "import_optimization", "ipt_option", "retpoline"});
constexpr std::string_view kRedactedWarning =
    "The trace was redacted. Paths, addresses and SIDs are stand-ins, other private fields are empty or zero, and "
    "payloads that could not be parsed are gone.";
constexpr std::string_view kChosenWarning =
    "The trace holds only some of the machine's processes, with the context switches of all.";

class BundleExport {
 public:
  BundleExport(Store& store, TraceReader& reader, const BundleOptions& options)
      : store_(store), reader_(reader), options_(options) {}

  BundleContents run(const archive::Sink& sink) && {
    const BundleRange whole = bundle_range(reader_, options_);
    contents_.range = whole.range;
    contents_.heap_snapshots = whole.heap_snapshots;
    if (options_.redact) study();
    if (options_.images) images_.emplace(store_, reader_);

    BundleWriter writer(describe_trace(), [&](Bytes piece) {
      contents_.bytes += piece.size();
      sink(piece);
    });
    ProcessLister lister(*this, writer);
    const auto edit_event = [this](Event& record, const StoredEvent& source) {
      pass(record, source);
      return true;
    };
    const auto edit_state = [this](events::StateRecord& record) { record = shown(record); };
    read_excerpt(reader_, {whole.range, options_.processes, edit_event, edit_state}, lister);
    write_manifests(writer);
    write_images(writer);
    writer.finish();
    contents_.unpacked_bytes = writer.unpacked_bytes();
    list_types();
    return std::move(contents_);
  }

 private:
  // Lists the processes on their way to the writer.
  class ProcessLister final : public ExcerptSink {
   public:
    ProcessLister(BundleExport& owner, BundleWriter& writer) : owner_(owner), writer_(writer) {}

    void add_event(const Event& event, const Clock& clock) override { writer_.add_event(event, clock); }
    void add_earlier_processes(uint32_t pid, int64_t count) override { writer_.add_earlier_processes(pid, count); }
    void add_state(const events::StateRecord& record, Nanos ts) override {
      if (const auto* about = std::get_if<events::ProcessRecord>(&record)) owner_.list_process(*about, ts);
      writer_.add_state(record, ts);
    }

   private:
    BundleExport& owner_;
    BundleWriter& writer_;
  };

  struct Tally {
    BundleContents::Type type;
    redaction::Removals removals;
  };

  // A name may show only outside the bundle, as in another process's command line, and still be in a file's name.
  void study() {
    redaction::Redactor& redactor = redactor_.emplace();
    const TraceIndex& index = reader_.index();
    const auto has_schema = [](const TypeInfo& info) { return stream_of(info.type) == Stream::kSchemas; };
    const auto describes_machine = [](const TypeInfo& info) { return stream_of(info.type) == Stream::kMachine; };
    const auto may_have_text = [&](const TypeInfo& info) {
      return info.type.provider != providers::kStackWalk && !describes_machine(info);
    };
    for (EventScan scan(reader_, {.type = has_schema}); const StoredEvent* const event = scan.next();) {
      redactor.schemas().learn(event->record());
    }
    for (const auto& manifest : index.manifests) redactor.schemas().add(manifest);
    for (const ByteBuffer& file : own_manifests(reader_.database()))
      redactor.schemas().add(events::parse_manifest(file));
    for (const EventFilter& filter :
         {EventFilter{.type = describes_machine}, EventFilter{.range = contents_.range, .type = may_have_text}}) {
      for (EventScan scan(reader_, filter); const StoredEvent* const event = scan.next();) {
        redactor.study(event->record());
      }
    }
    for (const Process& process : index.processes.all()) {
      redactor.study(events::ProcessRecord{.command_line = process.command_line});
    }
    for (const Module& module : index.modules.all()) redactor.study(events::ImageRecord{.path = module.path});
    contents_.private_names = redactor.names().all();
  }

  TraceInfo describe_trace() {
    TraceInfo info = excerpt_info(reader_.info(), contents_.range);
    const bool was_partial = std::ranges::count(info.warnings, kChosenWarning) != 0;
    if (redactor_) {
      std::erase_if(info.facts, [](const auto& fact) { return std::ranges::count(kHarmlessFacts, fact.first) == 0; });
      info.warnings = {std::string(kRedactedWarning)};  // the others may name files
    }
    std::erase(info.warnings, kChosenWarning);
    if (was_partial || !options_.processes.empty()) info.warnings.emplace_back(kChosenWarning);
    contents_.facts = info.facts;
    contents_.warnings = info.warnings;
    return info;
  }

  void pass(Event& record, const StoredEvent& source) {
    const TimeRange range = contents_.range;
    if (++contents_.events % kEventsBetweenReports == 0 && range.contains(source.ts())) {
      reader_.progress().report(static_cast<uint64_t>(source.ts() - range.from),
                                static_cast<uint64_t>(range.to - range.from));
    }
    // An excerpt turns stack keys into records of other types.
    const auto [entry, is_new] = tallies_.try_emplace({source.type_id(), record.type == source.type().type});
    Tally& tally = entry->second;
    if (is_new) tally.type.names = reader_.index().schemas->names_of(record);
    if (is_new) providers_.insert(record.type.provider);
    if (ipt::is_processor_trace(record.type)) {
      ++contents_.ipt_events;
      if (images_) images_->add(source);
    }
    if (redactor_) record = redactor_->redact(record, tally.removals);
    ++tally.type.events;
    tally.type.payload_bytes += record.payload.size();
    if (const Process* const process = source.process(); process != nullptr && options_.keeps(process)) {
      BundleContents::Process& listed = contents_.processes[process->id];
      listed.pid = process->pid;
      ++listed.events;
    }
  }

  events::StateRecord shown(const events::StateRecord& record) {
    return redactor_ ? redactor_->redact(record) : record;
  }

  void list_process(const events::ProcessRecord& record, Nanos ts) {
    const Process* const process = reader_.index().processes.at(record.pid, ts);
    if (process == nullptr) return;
    BundleContents::Process& listed = contents_.processes[process->id];
    listed = {record.pid, record.name, record.command_line, listed.events};
  }

  // In the order in which they win: the uploads, oldest first, and then the trace's own.
  void write_manifests(BundleWriter& writer) {
    const ArtifactStore& artifacts = store_.artifacts();
    for (const Artifact& artifact : artifacts.list()) {
      if (artifact.kind != ArtifactKind::kManifest) continue;
      const std::shared_ptr<const events::Manifest> manifest = artifacts.manifest(artifact);
      if (is_needed(*manifest)) write_manifest(writer, *manifest, artifacts.read(artifact));
    }
    for (ByteBuffer& file : own_manifests(reader_.database())) {
      const std::shared_ptr<const events::Manifest> manifest = events::parse_manifest(file);
      if (is_needed(*manifest)) write_manifest(writer, *manifest, std::move(file));
    }
  }

  bool is_needed(const events::Manifest& manifest) const {
    return std::ranges::any_of(manifest.providers, [this](const auto& one) { return providers_.contains(one.first); });
  }

  void write_manifest(BundleWriter& writer, const events::Manifest& manifest, ByteBuffer file) {
    check_bundle_limit(contents_.manifests.size() + 1, kMaxBundleManifests, "manifests");
    check_bundle_limit(manifest_bytes_ += file.size(), kMaxBundleManifestBytes, "bytes of manifests");
    if (redactor_ && !redactor_->redact_manifest(file)) return;
    BundleContents::Manifest& listed = contents_.manifests.emplace_back();
    listed.bytes = file.size();
    listed.providers.reserve(manifest.providers.size());
    for (const auto& [guid, provider] : manifest.providers) listed.providers.push_back(provider.name);
    writer.add_manifest(file);
  }

  void write_images(BundleWriter& writer) {
    if (!images_) return;
    check_bundle_limit(images_->all().size(), kMaxBundleImages, "images");
    for (const auto& [identity, image] : images_->all()) {
      reader_.progress().check();
      const auto module = std::get<events::ImageRecord>(shown(events::ImageRecord{.path = identity.first}));
      contents_.images.push_back({module.path, identity.second});
      if (!image) continue;
      ByteBuffer file(image->file().begin(), image->file().end());
      if (redactor_) redactor_->redact_image(file);
      contents_.images.back().bytes = file.size();
      writer.add_image({.name = module.path, .key = identity.second}, file);
    }
  }

  // Types that differ only in level, keyword or version are listed as one.
  void list_types() {
    std::map<std::pair<std::string, std::string>, BundleContents::Type> by_name;
    for (auto& [source, tally] : tallies_) {
      events::EventNames& names = tally.type.names;
      if (names.provider_name.empty()) names.provider_name = reader_.index().types[source.first].provider;
      BundleContents::Type& type = by_name[{names.provider_name, names.name}];
      type.names = names;
      type.events += tally.type.events;
      type.payload_bytes += tally.type.payload_bytes;
      type.redacted_fields.merge(tally.removals.fields);
      type.dropped_payloads += tally.removals.payloads;
    }
    contents_.types.reserve(by_name.size());
    for (auto& [name, type] : by_name) contents_.types.push_back(std::move(type));
    std::ranges::stable_sort(contents_.types, std::ranges::greater(), &BundleContents::Type::events);
  }

  static constexpr uint64_t kEventsBetweenReports = 4096;

  Store& store_;
  TraceReader& reader_;
  const BundleOptions& options_;
  BundleContents contents_;
  std::optional<redaction::Redactor> redactor_;
  std::optional<NeededImages> images_;
  std::map<std::pair<TypeId, bool>, Tally> tallies_;  // by the source's type, and whether the record is still of it
  std::set<Guid> providers_;
  uint64_t manifest_bytes_ = 0;
};

}  // namespace

BundleContents export_bundle(Store& store, TraceReader& reader, const BundleOptions& options,
                             const archive::Sink& sink) {
  return BundleExport(store, reader, options).run(sink);
}

}  // namespace etwlens::storage
