#include "tests/decoder/etl/etl_samples.h"

#include <tuple>

#include "decoder/events/providers.h"

namespace etwlens::etl::samples {

Reading read_all(const std::vector<ByteBuffer>& files) {
  const std::vector<MemorySource> sources(files.begin(), files.end());
  std::vector<NamedSource> named;
  named.reserve(sources.size());
  for (const MemorySource& source : sources) named.push_back({std::to_string(named.size()) + ".etl", &source});
  Reader reader(named);
  Reading reading{reader.info()};
  while (const Event* event = reader.next()) {
    const bool is_header = event->type.provider == providers::kEventTrace && event->type.opcode == 0;
    (is_header ? reading.headers : reading.events).emplace_back(*event);
  }
  reading.outcome = reader.outcome();
  return reading;
}

bool are_same(const Events& left, const Events& right) {
  const auto content = [](const Event& event) {
    return std::tuple(event.type, event.raw_time, event.cpu, event.pid, event.tid, event.processor_time, event.activity,
                      as_text(event.extended), as_text(event.payload));
  };
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [&content](const Event& a, const Event& b) { return content(a) == content(b); });
}

Events samples(int count, int cpus) {
  Events events;
  for (int time = 1; time <= count; ++time) {
    events.push_back(writers::sample({time, static_cast<uint16_t>(time % cpus)}, 20, 0x401000 + time));
  }
  return events;
}

}  // namespace etwlens::etl::samples
