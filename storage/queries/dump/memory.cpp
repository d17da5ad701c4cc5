#include "storage/queries/dump/memory.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/dump/tasks.h"
#include "storage/queries/dump/stored_dump.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxDumpPieces = 16'384;

std::shared_ptr<const dump::Memory> queried_space(TraceReader& reader, const dump::Dump& dump,
                                                  const DumpMemoryQuery& query) {
  if (query.physical && query.pid) {
    throw Error(ErrorCode::kInvalidArgument, "Physical memory belongs to no process.",
                "Leave out `pid` or `physical`.");
  }
  if (query.physical && !dump.physical) {
    throw Error(ErrorCode::kConflict, "This dump holds virtual memory only.", "Leave out `physical`.");
  }
  if (!query.pid) return query.physical ? dump.physical : dump.memory;
  const dump::Tasks tasks = dump::read_tasks(kernel_of(dump, reader.symbols()), reader.progress());
  const auto process = std::ranges::find(tasks.processes, *query.pid, &dump::Process::pid);
  if (process == tasks.processes.end()) {
    throw Error(ErrorCode::kNotFound, fmt::format("The dump has no process {}.", *query.pid),
                "Take the pid from the trace's /processes, or leave it out.");
  }
  return dump.memory_of(*process);
}

}  // namespace

std::vector<DumpMemoryPiece> read_dump_memory(TraceReader& reader, const DumpMemoryQuery& query) {
  if (query.range.size - 1 > ~query.range.address) {
    throw Error(ErrorCode::kInvalidArgument, "The range runs past the highest address.", "Ask for fewer bytes.");
  }
  const std::shared_ptr<const dump::Dump> dump = open_dump(reader);
  const std::shared_ptr<const dump::Memory> memory = queried_space(reader, *dump, query);
  std::vector<DumpMemoryPiece> pieces;
  ByteBuffer buffer(query.range.size);
  for (uint64_t done = 0; done < buffer.size();) {
    if (pieces.size() == kMaxDumpPieces) {
      throw Error(ErrorCode::kTooLarge, fmt::format("The range falls into more than {} pieces.", kMaxDumpPieces),
                  "Ask for fewer bytes.");
    }
    const uint64_t address = query.range.address + done;
    const uint64_t left = buffer.size() - done;
    if (const size_t count = memory->read(address, MutableBytes(buffer).first(left))) {
      pieces.push_back({{address, count}, {buffer.data(), buffer.data() + count}});
      done += count;
      continue;
    }
    const uint64_t next = memory->skip_absent(address);
    const uint64_t count = next > address ? std::min(left, next - address) : left;
    const dump::Absence absence = memory->why_absent(address);
    if (pieces.empty() || pieces.back().absence != absence) pieces.push_back({{address, 0}, {}, absence});
    pieces.back().range.size += count;
    done += count;
  }
  return pieces;
}

}  // namespace etwlens::storage
