#include <random>

#include "decoder/writers/io_events.h"
#include "service/demo/story.h"

namespace etwlens::demo {
namespace {

using io::NameChange;
using writers::At;
using writers::DiskOperation;
using writers::FileOperation;
using writers::KeyOperation;
using writers::Request;

struct NamedObject {
  uint64_t address = 0;
  std::string_view path;
};

constexpr NamedObject kOrderLog = {0xFFFF'B30A'1000'1170, R"(\??\C:\MadeUp\logs\orders.log)"};
constexpr NamedObject kStockFile = {0xFFFF'B30A'1000'2170, R"(\??\C:\MadeUp\data\stock.db)"};
constexpr NamedObject kArchiveFile = {0xFFFF'B30A'1000'3170, R"(\??\C:\MadeUp\data\archive.db)"};
constexpr NamedObject kReportFile = {0xFFFF'B30A'1000'4170, R"(\??\C:\MadeUp\report.exe)"};
constexpr NamedObject kShopKey = {0xFFFF'B30A'2000'0510, R"(\REGISTRY\MACHINE\SOFTWARE\MadeUp)"};
constexpr NamedObject kPricingKey = {0xFFFF'B30A'2000'0A10, R"(\REGISTRY\MACHINE\SOFTWARE\MadeUp\Pricing)"};

constexpr uint64_t kFirstIrp = 0xFFFF'C000'9000'0000;
constexpr uint32_t kNameNotFound = 0xC000'0034;
constexpr uint32_t kDiskPage = 4096;
constexpr int64_t kFileSystemTicks = 200;
constexpr int64_t kChoreIntervalMs = 6000;

// report.exe reads an archive whose every fourth read is slow, and one very slow.
constexpr int64_t kArchiveReads = 24;
constexpr int64_t kSlowestArchiveRead = 12;

void add_file_request(Events& events, FileOperation what, At at, Request request) {
  request.irp = kFirstIrp + events.size() * 0x10;
  events.insert(events.end(), {file_request(what, at, request), file_completion(at, request)});
}

// One that the cache cannot serve.
void add_transfer(Events& events, FileOperation what, At at, Request request) {
  events.push_back(
      disk_request(what == FileOperation::kRead ? DiskOperation::kRead : DiskOperation::kWrite, at, request));
  request.duration += kFileSystemTicks;
  add_file_request(events, what, at, request);
}

void add_shop_chores(Events& events, int64_t now_ms, std::mt19937& random) {
  const auto below = [&random](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  const auto log_end = static_cast<uint64_t>(now_ms / kChoreIntervalMs) * kDiskPage;
  add_transfer(events, FileOperation::kRead, at_ms(now_ms + 4, 2),
               {kQueryTid, kStockFile.address, 1500 + below(4000), 2 * kDiskPage, uint64_t{below(9000)} * kDiskPage});
  add_transfer(events, FileOperation::kWrite, at_ms(now_ms + 31, 1),
               {kWorkerTid, kOrderLog.address, 3000 + below(9000), kDiskPage, log_end});
  const Request rate{.object = kPricingKey.address, .duration = 20 + below(30), .name = "TaxRate"};
  const Request missing{.object = kShopKey.address, .duration = 60, .status = kNameNotFound, .name = "Discounts"};
  events.insert(events.end(),
                {key_request(KeyOperation::kQueryValue, at_ms(now_ms + 14, 1), rate).written_by(kLeakerPid, kWorkerTid),
                 key_request(KeyOperation::kOpen, at_ms(now_ms + 15, 1), missing).written_by(kLeakerPid, kWorkerTid)});
}

void add_report_files(Events& events) {
  for (const NamedObject& file : {kReportFile, kArchiveFile}) {
    events.insert(events.end(), {file_name(at_ms(kReportStartMs), NameChange::kBegins, file.address, file.path),
                                 file_name(at_ms(kReportEndMs), NameChange::kEnds, file.address, file.path)});
  }
  for (uint32_t page = 0; page < kReport.size / kDiskPage; ++page) {
    const Request fault{kReportTid, kReportFile.address, 9000 + 700 * page, kDiskPage, uint64_t{page} * kDiskPage};
    const At at = at_ms(kReportStartMs + 2 + 3 * page, 3);
    events.insert(events.end(), {disk_request(DiskOperation::kRead, at, fault), hard_fault(at, fault)});
  }
  add_file_request(
      events, FileOperation::kOpen, at_ms(kReportStartMs + 40, 3),
      {.tid = kReportTid, .duration = 300, .status = kNameNotFound, .name = R"(\??\C:\MadeUp\report.ini)"});
  add_file_request(events, FileOperation::kOpen, at_ms(kReportStartMs + 50, 3),
                   {.tid = kReportTid, .duration = 900, .name = kArchiveFile.path});
  constexpr uint32_t kBlock = 1 << 20;
  for (int64_t read = 0; read < kArchiveReads; ++read) {
    const int64_t usual_ms = read % 4 == 0 ? 120 + read : 8 + read % 5;
    const int64_t taken_ms = read == kSlowestArchiveRead ? 850 : usual_ms;
    add_transfer(
        events, FileOperation::kRead, at_ms(kReportStartMs + 1000 * (read + 1), 3),
        {kReportTid, kArchiveFile.address, at_ms(taken_ms).time, kBlock, static_cast<uint64_t>(read) * kBlock});
  }
}

}  // namespace

Events io_events() {
  Events events;
  for (const NamedObject& file : {kOrderLog, kStockFile})
    events.push_back(file_name(at_ms(0), NameChange::kHolds, file.address, file.path));
  for (const NamedObject& key : {kShopKey, kPricingKey})
    events.push_back(key_name(at_ms(0), NameChange::kHolds, key.address, key.path));
  std::mt19937 random;
  for (int64_t now_ms = kChoreIntervalMs; now_ms < kDurationMs; now_ms += kChoreIntervalMs)
    add_shop_chores(events, now_ms, random);
  add_report_files(events);
  return events;
}

}  // namespace etwlens::demo
