#include "tests/decoder/events/perfview_baseline.h"

#include <algorithm>

namespace etwlens::testing {
namespace {

// Removes the text up to and including `mark`, and returns what came before it.
std::string take_until(std::string_view& text, std::string_view mark) {
  const size_t at = std::min(text.find(mark), text.size());
  std::string taken(text.substr(0, at));
  text.remove_prefix(std::min(at + mark.size(), text.size()));
  return taken;
}

int64_t number_in(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ',' || letter == '.'; });
  return std::stoll(text);
}

// EVENT 2,942.306: Provider/Name PID=1; TID=2; PName=a; ProceNum=3; DataLen=4; Field=Value; ...
BaselineEvent parse_event(std::string_view line) {
  BaselineEvent event;
  event.micros = number_in(take_until(line, ": "));
  event.name = take_until(line, " PID=");
  event.pid = static_cast<uint32_t>(number_in(take_until(line, "; TID=")));
  event.tid = static_cast<uint32_t>(number_in(take_until(line, "; PName=")));
  take_until(line, "; ProceNum=");
  event.cpu = static_cast<uint16_t>(number_in(take_until(line, "; DataLen=")));
  event.payload_size = static_cast<size_t>(number_in(take_until(line, "; ")));
  while (line.find('=') != std::string_view::npos) {
    std::string name = take_until(line, "=");
    event.fields.emplace_back(std::move(name), take_until(line, "; "));
  }
  return event;
}

}  // namespace

Baseline parse_baseline(std::string_view text) {
  Baseline baseline;
  while (!text.empty()) {
    const std::string whole_line = take_until(text, "\n");
    std::string_view line = whole_line;
    const std::string kind = take_until(line, " ");
    if (kind == "EVENT") baseline.events.push_back(parse_event(line));
    if (kind == "COUNT") {
      const std::string name = take_until(line, ":");
      baseline.counts[name] = static_cast<size_t>(number_in(std::string(line)));
    }
  }
  return baseline;
}

}  // namespace etwlens::testing
