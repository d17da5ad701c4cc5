#include "storage/queries/io/questions.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/units.h"
#include "storage/queries/evidence.h"
#include "storage/queries/io/flows.h"
#include "storage/queries/io/operation_totals.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMostIoWarnings = 3;
constexpr uint64_t kNotableBurst = 10;
// People notice a pause from here on, and even a spinning disk should answer sooner.
constexpr Nanos kSlowOperation = 200'000'000;
// Of the range.
constexpr double kThrashingShare = 0.1;

std::string io_owner_text(const IoOwner& owner) {
  if (owner.process != nullptr && !owner.process->name.empty())
    return fmt::format("{} ({})", owner.process->name, owner.pid);
  return owner.pid != kNoId ? fmt::format("process {}", owner.pid) : "an unknown process";
}

std::string io_bytes_text(uint64_t bytes) {
  return readable_bytes(static_cast<int64_t>(bytes));
}

std::string times_text(uint64_t count) {
  return count == 1 ? "once" : fmt::format("{} times", count);
}

Finding burst_finding(const TraceReader& reader, const Flow& flow) {
  const RetransmitBurst& burst = flow.total.largest_burst;
  return {
      Severity::kWarning, "retransmit_burst",
      fmt::format("Data from {} to {} was sent again {} within {}.", io_owner_text(flow.key.owner),
                  flow.key.remote.text(), times_text(burst.count), readable_duration(burst.span.to - burst.span.from)),
      burst.span, evidence_route(reader, "network/connections?sort=retransmits&", burst.span)};
}

Finding busiest_flow_finding(const Flow& flow) {
  return {.kind = "busiest_flow",
          .text = fmt::format("The busiest flow is between {} and {}: {} sent and {} received.",
                              io_owner_text(flow.key.owner), flow.key.remote.text(),
                              io_bytes_text(flow.total.sent_bytes), io_bytes_text(flow.total.received_bytes))};
}

std::vector<Finding> find_in_network(TraceReader& reader, TimeRange range) {
  range = range.within(reader.info().span());
  UnknownLayouts unknown_layouts(range);
  PacketScan scan(reader, {.events = {.range = range}}, unknown_layouts);
  const FlowTotals flows = total_flows(scan, FlowGrouping::kFlow, FlowSort::kRetransmits);
  std::vector<Finding> findings;
  for (const Flow& flow : flows.groups) {
    if (flow.total.largest_burst.count >= kNotableBurst && findings.size() < kMostIoWarnings)
      findings.push_back(burst_finding(reader, flow));
  }
  const std::string by_failures = evidence_route(reader, "network/connections?sort=failures&", range);
  if (const uint64_t failures = flows.all.count(io::Transport::kFailure); failures > 0) {
    findings.push_back({.severity = Severity::kWarning,
                        .kind = "connect_failures",
                        .text = fmt::format("An attempt to connect failed {}.", times_text(failures)),
                        .route = by_failures});
  }
  if (const uint64_t reconnects = flows.all.count(io::Transport::kReconnect); reconnects > 0) {
    findings.push_back({.kind = "connect_retries",
                        .text = fmt::format("A request to connect went unanswered {}.", times_text(reconnects)),
                        .route = by_failures});
  }
  // Flows were dropped by their retransmits, so the busiest may be among them.
  if (flows.all.bytes() > 0 && flows.folded == 0) {
    findings.push_back(busiest_flow_finding(
        *std::ranges::max_element(flows.groups, {}, [](const Flow& flow) { return flow.total.bytes(); })));
  }
  return findings;
}

IoTotals io_totals_of(TraceReader& reader, io::Source source, TimeRange range, IoGrouping grouping, IoSort sort) {
  UnknownLayouts unknown_layouts(range);
  IoScan scan(reader, {.source = source, .events = {.range = range}}, unknown_layouts);
  return total_io(scan, grouping, sort);
}

// Pipes, sockets, consoles and control requests wait by design.
bool is_slow_file(const IoGroup& file) {
  const IoTotal& total = file.total;
  if (total.latency.longest() < kSlowOperation || total.slowest->action->effect == io::Effect::kControl) return false;
  if (total.slowest->action->source == io::Source::kDisk) return true;
  const std::string& path = file.key.folded_path;
  return path.find(':') == 1 || path.starts_with(R"(\\)") || path.starts_with(R"(\device\harddisk)");
}

Finding slow_file_finding(const TraceReader& reader, const IoGroup& file) {
  const IoTotal::Slowest& slowest = *file.total.slowest;
  const bool on_disk = slowest.action->source == io::Source::kDisk;
  const io::Latency& latency = file.total.latency;
  const TimeRange span{slowest.start, slowest.start + latency.longest() + 1};
  return {Severity::kWarning, on_disk ? "slow_disk" : "slow_file",
          fmt::format("A {} {} of {} by {} took {}; the median for that file is {}.", on_disk ? "disk" : "file",
                      slowest.action->name, file.key.path.empty() ? "an unnamed file" : file.key.path,
                      io_owner_text(slowest.owner), readable_duration(latency.longest()),
                      readable_duration(latency.percentile(50))),
          span, evidence_route(reader, on_disk ? "disk/slowest?" : "files/slowest?", span)};
}

template <io::Source Wanted>
std::vector<Finding> find_in_files(TraceReader& reader, TimeRange range) {
  const IoTotals files = io_totals_of(reader, Wanted, range, IoGrouping::kPath, IoSort::kMax);
  std::vector<Finding> findings;
  const IoGroup* busiest = nullptr;
  for (const IoGroup& file : files.groups) {
    if (is_slow_file(file) && findings.size() < kMostIoWarnings) findings.push_back(slow_file_finding(reader, file));
    if (!file.key.path.empty() && file.total.bytes() > (busiest != nullptr ? busiest->total.bytes() : 0))
      busiest = &file;
  }
  if (busiest == nullptr || files.folded != 0) return findings;
  const bool on_disk = Wanted == io::Source::kDisk;
  findings.push_back(
      {.kind = on_disk ? "busiest_disk_file" : "busiest_file",
       .text = fmt::format("The most {} traffic was for {}: {} read and {} written.", on_disk ? "disk" : "file",
                           busiest->key.path, io_bytes_text(busiest->total.read_bytes),
                           io_bytes_text(busiest->total.write_bytes))});
  return findings;
}

std::vector<Finding> find_in_hard_faults(TraceReader& reader, TimeRange range) {
  range = range.within(reader.info().span());
  const IoTotals processes = io_totals_of(reader, io::Source::kHardFault, range, IoGrouping::kProcess, IoSort::kTime);
  if (processes.groups.empty()) return {};
  const IoGroup& worst = processes.groups.front();
  const Nanos waited = worst.total.latency.total();
  const bool thrashes = waited >= kSlowOperation &&
                        static_cast<double>(waited) >= kThrashingShare * static_cast<double>(range.to - range.from);
  return {{.severity = thrashes ? Severity::kWarning : Severity::kNote,
           .kind = "hard_fault_time",
           .text = fmt::format("Hard faults held up {} most: {}, for {} in all.", io_owner_text(worst.key.owner),
                               times_text(worst.total.count), readable_duration(waited)),
           .route = evidence_route(reader, "hard-faults?group=process&", range)}};
}

std::vector<Finding> find_in_registry(TraceReader& reader, TimeRange range) {
  const IoTotals keys = io_totals_of(reader, io::Source::kRegistry, range, IoGrouping::kPath, IoSort::kCount);
  const auto busiest = std::ranges::find_if(keys.groups, [](const IoGroup& key) { return !key.key.path.empty(); });
  if (busiest == keys.groups.end()) return {};
  return {{.kind = "busiest_key",
           .text = fmt::format("The key {} was used most: {}, of {} in all.", busiest->key.path,
                               times_text(busiest->total.count), keys.all.count)}};
}

}  // namespace

const Question kNetworkQuestion{.name = "network",
                                .text = "Who talks to whom?",
                                .route = "network/connections",
                                .source = "network",
                                .is_evidence = is_packet_record,
                                .find = find_in_network};

const Question kDiskQuestion{.name = "disk",
                             .text = "What keeps the disks busy?",
                             .route = "disk",
                             .source = "disk",
                             .is_evidence = is_io_record<io::Source::kDisk>,
                             .find = find_in_files<io::Source::kDisk>};

const Question kFileQuestion{.name = "files",
                             .text = "Which files are used, and which are slow?",
                             .route = "files",
                             .source = "file_completion",
                             .is_evidence = is_io_record<io::Source::kFile>,
                             .find = find_in_files<io::Source::kFile>};

const Question kHardFaultQuestion{.name = "hard_faults",
                                  .text = "Who waits for memory to come from disk?",
                                  .route = "hard-faults",
                                  .source = "hard_faults",
                                  .is_evidence = is_io_record<io::Source::kHardFault>,
                                  .find = find_in_hard_faults};

const Question kRegistryQuestion{.name = "registry",
                                 .text = "Which registry keys are used?",
                                 .route = "registry",
                                 .source = "registry",
                                 .is_evidence = is_io_record<io::Source::kRegistry>,
                                 .find = find_in_registry};

}  // namespace etwlens::storage
