#include <algorithm>
#include <map>
#include <unordered_set>

#include <fmt/core.h>

#include "decoder/dump/logger_search.h"
#include "decoder/dump/paging.h"
#include "decoder/dump/reading.h"
#include "decoder/dump/structures.h"

namespace etwlens::dump {
namespace {

constexpr uint32_t kBufferGranularity = 1024;
constexpr uint64_t kMaxScannedPages = uint64_t{1} << 25;  // 128 GiB of addresses
constexpr uint64_t kPagesBetweenReports = 4096;
constexpr size_t kMaxScannedLoggers = 1024;

class TaggedLoggerReader {
 public:
  TaggedLoggerReader(LoggerSearch& search, const TaggedData& data)
      : search_(search), file_(*search.kernel().dump().file), offset_(data.offset), end_(data.offset + data.size) {}

  void read() {
    const auto head = value_at<TaggedEtwHead>(offset_);
    if (!head) return;
    offset_ += sizeof(TaggedEtwHead);
    const ClockRates rates = {head->frequency, head->mhz * kHertzPerMhz};
    while (search_.found().all.size() < kMaxLoggers && read_logger(rates)) {
    }
    if (offset_ < end_) {
      search_.found().warnings.push_back(fmt::format(
          "The last {} bytes of the ETW data that Windows added to the dump could not be read.", end_ - offset_));
    }
  }

 private:
  template <typename T>
  std::optional<T> value_at(uint64_t offset) const {
    return offset + sizeof(T) <= end_ ? value_in<T>(file_, offset) : std::nullopt;
  }

  std::optional<etl::BufferHeader> buffer_at(uint64_t offset, const Logger& logger) const {
    const auto header = value_at<etl::BufferHeader>(offset);
    return header && belongs_to(*header, logger) ? header : std::nullopt;
  }

  bool read_logger(const ClockRates& rates) {
    const auto head = value_at<TaggedLogger>(offset_);
    if (!head || head->mark != TaggedLogger::kMark || head->name_bytes > kMaxLoggerNameBytes) return false;
    const ByteBuffer name = file_.read(offset_ + sizeof(TaggedLogger), head->name_bytes);
    Logger logger{head->id, ByteCursor(name, "A logger's name").utf16_string(), LoggerSource::kTaggedData,
                  head->buffer_size};
    offset_ += sizeof(TaggedLogger) + head->name_bytes;
    // The builds that were seen leave as much room again after the name.
    const uint64_t after_filler = offset_ + head->name_bytes;
    if (after_filler == end_ || buffer_at(after_filler, logger) ||
        value_at<uint32_t>(after_filler) == TaggedLogger::kMark) {
      offset_ = after_filler;
    }
    const bool is_new = !search_.has(logger);
    while (const auto header = buffer_at(offset_, logger)) {
      if (!search_.may_read(used_length(*header))) break;
      if (is_new) search_.add_buffer(logger, offset_, *header);
      offset_ += used_length(*header);
    }
    if (!is_new) return true;
    search_.set_clock(logger, head->clock, rates, head->reference_time, head->reference_raw);
    search_.found().all.push_back(std::move(logger));
    return true;
  }

  LoggerSearch& search_;
  const ByteSource& file_;
  uint64_t offset_;
  uint64_t end_;
};

// The array of pointers to loggers, and its number of slots.
AddressRange logger_array(const Kernel& kernel) {
  const uint64_t state =
      kernel.read(kernel.global("PspHostSiloGlobals").value_or(0), "_ESERVERSILO_GLOBALS", "EtwSiloState").value_or(0);
  const auto slots = kernel.read(state, "_ETW_SILODRIVERSTATE", "MaxLoggers");
  const auto array = kernel.read(state, "_ETW_SILODRIVERSTATE", "EtwpLoggerContext");
  if (slots && array) return {*array, std::min<uint64_t>(*slots, kMaxLoggers)};
  const auto data = kernel.global("EtwpDebuggerData");
  if (!data) return {};
  // The number of slots is not told here, and a slot past the last fails the check of its id.
  return {kernel.memory().value<uint64_t>(*data + kEtwDataLoggers).value_or(0), kMaxLoggers};
}

// A link lies in its buffer's header, or in a node that points to the buffer.
void add_linked_buffer(LoggerSearch& search, Logger& logger, uint64_t link, std::unordered_set<uint64_t>& seen) {
  const Memory& memory = search.kernel().memory();
  for (const uint64_t place : {link - kBufferLink, memory.value<uint64_t>(link + 2 * sizeof(uint64_t)).value_or(0)}) {
    const auto header = memory.value<etl::BufferHeader>(place);
    if (!header || header->size != logger.buffer_size) continue;
    // One that was never used may have no logger and no offset yet.
    const bool is_new = belongs_to(*header, logger) && seen.insert(place).second;
    if (search.may_read(is_new ? used_length(*header) : 0) && is_new) search.add_buffer(logger, place, *header);
    return;
  }
  if (search.may_read(0)) ++search.found().damaged_buffers;
}

// Returns whether the logger's buffers could be told.
bool add_listed_logger(LoggerSearch& search, uint32_t slot, uint64_t context, const ClockRates& rates) {
  const Kernel& kernel = search.kernel();
  const auto field = [&](std::string_view name) { return kernel.read(context, "_WMI_LOGGER_CONTEXT", name); };
  const auto place = [&](std::string_view name) {
    return kernel.address_of(context, "_WMI_LOGGER_CONTEXT", name).value_or(0);
  };
  const uint64_t buffer_size = field("BufferSize").value_or(0);
  if (field("LoggerId") != slot || buffer_size < kBufferGranularity || buffer_size > kMaxLoggerBufferSize) return false;
  Logger logger{slot, read_unicode_string(kernel.memory(), place("LoggerName"), kMaxLoggerNameBytes).value_or(""),
                LoggerSource::kLoggerList, static_cast<uint32_t>(buffer_size)};
  const ListWalk list = walk_list(kernel.memory(), place("GlobalList"), search.buffers_left());
  std::unordered_set<uint64_t> seen;
  for (const uint64_t link : list.links) add_linked_buffer(search, logger, link, seen);
  if (!list.complete) {
    search.found().warnings.push_back(
        fmt::format("The list of logger {}'s buffers is damaged, or not all in the dump.", slot));
  }
  using TimeAndRaw = std::array<int64_t, 2>;
  const auto [time, raw] = kernel.memory().value<TimeAndRaw>(place("ReferenceTime")).value_or(TimeAndRaw{});
  search.set_clock(logger, static_cast<uint32_t>(field("ClockType").value_or(0)), rates, time, raw);
  search.found().all.push_back(std::move(logger));
  return !seen.empty();
}

class BufferScan {
 public:
  explicit BufferScan(LoggerSearch& search) : search_(search), dump_(search.kernel().dump()) {}

  // Returns whether to go on.
  bool visit(uint64_t address, uint64_t physical_address) {
    if (++pages_ % kPagesBetweenReports == 0) search_.progress().report(pages_ * kPageSize, dump_.memory_bytes);
    if (pages_ > kMaxScannedPages || loggers_.size() > kMaxScannedLoggers) {
      search_.found().warnings.emplace_back("The scan for ETW buffers stopped at its limit, so some may be missing.");
      return false;
    }
    const auto header = dump_.physical->value<etl::BufferHeader>(physical_address);
    if (!header || !is_likely(*header) || seen_.contains(physical_address)) return true;
    if (!search_.may_read(used_length(*header))) return false;
    const auto key = std::pair(header->logger, header->size);
    const Logger fresh{.id = header->logger, .source = LoggerSource::kScan, .buffer_size = header->size};
    if (search_.has(fresh)) return true;
    Logger& logger = loggers_.try_emplace(key, fresh).first->second;
    if (search_.add_buffer(logger, address, *header)) seen_.insert(physical_address);
    if (logger.buffers.empty()) loggers_.erase(key);
    return true;
  }

  void finish() {
    const ClockRates rates = clock_rates(search_.kernel());
    for (auto& [key, logger] : loggers_) {
      search_.estimate_clock(logger, rates);
      search_.found().all.push_back(std::move(logger));
    }
  }

 private:
  bool is_likely(const etl::BufferHeader& header) const {
    return header.size % kBufferGranularity == 0 && used_length(header) > sizeof(header) &&
           header.logger < kMaxLoggers && (header.processor < dump_.cpus || header.cpu() < dump_.cpus);
  }

  LoggerSearch& search_;
  const Dump& dump_;
  std::map<std::pair<uint16_t, uint32_t>, Logger> loggers_;
  std::unordered_set<uint64_t> seen_;  // a page may be mapped twice
  uint64_t pages_ = 0;
};

}  // namespace

void add_tagged_loggers(LoggerSearch& search) {
  for (const TaggedData& data : search.kernel().dump().tagged) {
    if (data.tag == kEtwTag && search.found().all.size() < kMaxLoggers) TaggedLoggerReader(search, data).read();
  }
}

bool add_listed_loggers(LoggerSearch& search) {
  const Kernel& kernel = search.kernel();
  const AddressRange array = logger_array(kernel);
  if (array.address == 0 || !kernel.member("_WMI_LOGGER_CONTEXT", "GlobalList")) return false;
  const ClockRates rates = clock_rates(kernel);
  bool has_buffers = false;
  for (uint32_t slot = 0; slot < array.size; ++slot) {
    const uint64_t context = kernel.memory().value<uint64_t>(array.address + slot * sizeof(uint64_t)).value_or(0);
    // A free slot holds 0 or 1.
    if (context >= page_table::kKernelStart && add_listed_logger(search, slot, context, rates)) has_buffers = true;
  }
  // Some logger always runs, so the layout is not the one expected.
  if (!has_buffers) search.found() = {};
  return has_buffers;
}

void add_scanned_loggers(LoggerSearch& search) {
  const Dump& dump = search.kernel().dump();
  BufferScan scan(search);
  PagedMemory(dump.physical, dump.roots.directory_table)
      .for_each_kernel_page([&scan](uint64_t address, uint64_t physical) { return scan.visit(address, physical); });
  scan.finish();
}

}  // namespace etwlens::dump
