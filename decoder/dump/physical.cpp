#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "decoder/dump/kernel_parts.h"
#include "decoder/dump/reading.h"

namespace etwlens::dump {
namespace {

constexpr uint64_t kMaxBitmapPages = uint64_t{1} << 29;  // 2 TiB of addresses, in 64 MiB
constexpr uint64_t kMaxPhysicalPages = uint64_t{1} << 36;
constexpr size_t kPagesPerWord = 64;
constexpr size_t kWordsPerRank = 8;

// The pages whose bits are set lie one after another in the file.
class BitmapMemory final : public Memory {
 public:
  BitmapMemory(const ByteSource& file, uint64_t first_page, uint64_t bits)
      : file_(file), first_page_(std::min(first_page, file.size())), words_(align_up(bits, kPagesPerWord) / 64) {
    file.read_at(kernel_header::kSize + sizeof(BitmapHeader),
                 {reinterpret_cast<uint8_t*>(words_.data()), align_up(bits, 8) / 8});
    if (bits % kPagesPerWord != 0) words_.back() &= bits_below(bits);
    for (size_t word = 0; word < words_.size(); ++word) {
      if (word % kWordsPerRank == 0) ranks_.push_back(pages_);
      pages_ += count_of(words_[word]);
    }
  }

  uint64_t listed_bytes() const { return pages_ * kPageSize; }
  uint64_t held_bytes() const { return std::min(listed_bytes(), file_.size() - first_page_); }

  size_t read(uint64_t address, MutableBytes into) const override {
    size_t done = 0;
    while (done < into.size() && has((address + done) / kPageSize)) {
      const uint64_t within = (address + done) % kPageSize;
      const size_t wanted = std::min<uint64_t>(into.size() - done, kPageSize - within);
      const size_t count = file_.read_at(offset_of((address + done) / kPageSize) + within, into.subspan(done, wanted));
      done += count;
      if (count < wanted) break;
    }
    return done;
  }

  Absence why_absent(uint64_t address) const override {
    return has(address / kPageSize) ? Absence::kCutOff : Absence::kNotInDump;
  }

  uint64_t skip_absent(uint64_t address) const override {
    return address / kPageSize < words_.size() * kPagesPerWord ? (address | (kPageSize - 1)) + 1 : 0;
  }

 private:
  static uint64_t bits_below(uint64_t page) { return (uint64_t{1} << page % kPagesPerWord) - 1; }
  static uint64_t count_of(uint64_t word) { return static_cast<uint64_t>(std::popcount(word)); }

  bool has(uint64_t page) const {
    return page / kPagesPerWord < words_.size() && (words_[page / kPagesPerWord] >> page % kPagesPerWord & 1) != 0;
  }

  uint64_t offset_of(uint64_t page) const {
    const size_t word = page / kPagesPerWord;
    uint64_t rank = ranks_[word / kWordsPerRank] + count_of(words_[word] & bits_below(page));
    for (size_t earlier = word - word % kWordsPerRank; earlier < word; ++earlier) rank += count_of(words_[earlier]);
    return first_page_ + rank * kPageSize;
  }

  const ByteSource& file_;
  uint64_t first_page_;
  std::vector<uint64_t> words_;
  std::vector<uint64_t> ranks_;  // the pages before each kWordsPerRank words
  uint64_t pages_ = 0;
};

uint64_t lose_page_list(Dump& dump) {
  dump.warnings.emplace_back("The dump's list of pages is cut off or damaged, so only its header could be read.");
  dump.physical = listed_memory(dump, {});
  return dump.file->size();
}

template <typename Header>
std::optional<Header> second_header(const Dump& dump) {
  const auto header = value_in<Header>(*dump.file, kernel_header::kSize);
  const auto expected = Header().magic;
  // The first letter tells only how much was dumped.
  const bool is_marked = header && std::equal(expected.begin() + 1, expected.end(), header->magic.begin() + 1);
  return is_marked ? header : std::nullopt;
}

uint64_t lay_out_runs(Dump& dump, const std::vector<PageRun>& runs, uint64_t offset) {
  std::vector<Extent> extents;
  offset = std::min(offset, dump.file->size());
  for (const PageRun& run : runs) {
    if (run.first > kMaxPhysicalPages || run.count > kMaxPhysicalPages || offset > kMaxPhysicalPages * kPageSize) {
      dump.warnings.emplace_back("The dump's list of pages is damaged, so the memory after that place is left out.");
      break;
    }
    extents.push_back({run.first * kPageSize, run.count * kPageSize, offset});
    offset += run.count * kPageSize;
  }
  dump.physical = listed_memory(dump, std::move(extents));
  return offset;
}

uint64_t read_header_runs(Dump& dump, Bytes header) {
  const auto count = field_at<uint32_t>(header, kernel_header::kRunCount);
  if (count > (kernel_header::kContext - kernel_header::kRuns) / sizeof(PageRun)) return lose_page_list(dump);
  std::vector<PageRun> runs(count);
  for (size_t index = 0; index < count; ++index) {
    runs[index] = field_at<PageRun>(header, kernel_header::kRuns + index * sizeof(PageRun));
  }
  return lay_out_runs(dump, runs, kernel_header::kSize);
}

uint64_t read_run_list(Dump& dump, bool is_complete) {
  constexpr uint64_t kFirstRun = kernel_header::kSize + sizeof(RunListHeader);
  const auto header = second_header<RunListHeader>(dump);
  if (!header || header->first_page < kFirstRun) return lose_page_list(dump);
  const uint64_t room = std::min(header->metadata_size, header->first_page - kFirstRun) / sizeof(PageRun);
  const Table entries(dump, {"runs of pages", sizeof(PageRun), kMaxMemoryRanges}, kFirstRun, room);
  std::vector<PageRun> runs;
  for (uint64_t index = 0, pages = 0; index < entries.size(); ++index) {
    const auto run = field_at<PageRun>(entries[index], 0);
    if (is_complete ? pages >= header->pages : run.first == 0) break;
    runs.push_back(run);
    pages += run.count;
  }
  return lay_out_runs(dump, runs, header->first_page);
}

uint64_t read_bitmap(Dump& dump) {
  constexpr uint64_t kBitmap = kernel_header::kSize + sizeof(BitmapHeader);
  const auto header = second_header<BitmapHeader>(dump);
  if (!header || header->bits / 8 > dump.file->size() - kBitmap || header->first_page < kBitmap + header->bits / 8) {
    return lose_page_list(dump);
  }
  if (header->bits > kMaxBitmapPages) {
    dump.warnings.push_back(
        fmt::format("Physical memory above {} TiB is left out: that is the limit.", kMaxBitmapPages * kPageSize >> 40));
  }
  const auto memory =
      std::make_shared<BitmapMemory>(*dump.file, header->first_page, std::min(header->bits, kMaxBitmapPages));
  dump.physical = memory;
  dump.memory_bytes = memory->held_bytes();
  warn_of_cut_memory(dump, memory->listed_bytes() - memory->held_bytes());
  return std::min(header->first_page, dump.file->size()) + memory->listed_bytes();
}

}  // namespace

uint64_t read_physical_memory(Dump& dump, KernelDumpType type, Bytes header) {
  switch (dump.kind) {
    case Kind::kFull: return read_header_runs(dump, header);
    case Kind::kDebugger: return read_run_list(dump, type == KernelDumpType::kDebuggerComplete);
    default: return read_bitmap(dump);
  }
}

}  // namespace etwlens::dump
