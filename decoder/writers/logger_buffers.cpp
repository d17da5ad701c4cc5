#include "decoder/writers/logger_buffers.h"

#include <map>

#include "decoder/writers/etl_record.h"

namespace etwlens::writers {

std::vector<ByteBuffer> logger_buffers(const DumpedLogger& logger) {
  std::vector<ByteBuffer> buffers;
  std::map<uint16_t, ByteWriter> open;
  const auto close = [&](uint16_t cpu) {
    const auto used = static_cast<uint32_t>(sizeof(etl::BufferHeader) + open[cpu].size());
    const etl::BufferHeader header{.size = logger.buffer_size,
                                   .current_offset = used,
                                   .processor = cpu,
                                   .logger = static_cast<uint16_t>(logger.id)};
    buffers.push_back(ByteWriter().write(header).bytes(open[cpu].take()).take());
  };
  for (const Event& event : logger.events) {
    ByteWriter record;
    write_record(record, event, HeaderKind::kFitting);
    record.align(etl::kRecordAlignment);
    if (sizeof(etl::BufferHeader) + open[event.cpu].size() + record.size() > logger.buffer_size) close(event.cpu);
    open[event.cpu].bytes(record.view());
  }
  for (const auto& [cpu, records] : open) close(cpu);
  return buffers;
}

}  // namespace etwlens::writers
