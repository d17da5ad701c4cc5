#include "api/export/chrome_trace.h"

#include <cmath>
#include <iterator>
#include <utility>

#include <fmt/core.h>

namespace etwlens::api {
namespace {

void append_trace_value(std::string& out, std::string_view text) {
  out += '"';
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') out += '\\';
    if (static_cast<uint8_t>(letter) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      out += letter;
    }
  }
  out += '"';
}

void append_trace_value(std::string& out, int64_t number) {
  out += std::to_string(number);
}

void append_trace_value(std::string& out, double number) {
  out += std::isfinite(number) ? fmt::format("{}", number) : "null";
}

}  // namespace

ChromeTraceWriter::ChromeTraceWriter(Output& output) : output_(output) {
  output_.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
}

void ChromeTraceWriter::name_process(uint32_t pid, std::string_view name) {
  begin('M', {pid, 0}, "process_name");
  end({{"name", name}});
}

void ChromeTraceWriter::name_thread(Track track, std::string_view name) {
  begin('M', track, "thread_name");
  end({{"name", name}});
}

void ChromeTraceWriter::slice(Track track, std::string_view category, std::string_view name, TimeRange range,
                              Arguments arguments) {
  begin('X', track, name);
  add_text("cat", category);
  add_time("ts", range.from);
  add_time("dur", range.to - range.from);
  end(arguments);
}

void ChromeTraceWriter::instant(Track track, std::string_view category, std::string_view name, Nanos ts,
                                Arguments arguments) {
  begin('i', track, name);
  add_text("cat", category);
  add_text("s", "t");  // its scope is the thread
  add_time("ts", ts);
  end(arguments);
}

void ChromeTraceWriter::counter(uint32_t pid, std::string_view name, Nanos ts, double value) {
  begin('C', {pid, 0}, name);
  add_time("ts", ts);
  end({{"value", value}});
}

void ChromeTraceWriter::finish() {
  output_.write("\n]}\n");
}

void ChromeTraceWriter::begin(char phase, Track track, std::string_view name) {
  event_ = std::exchange(separator_, ",\n");
  fmt::format_to(std::back_inserter(event_), R"({{"ph":"{}","pid":{},"tid":{})", phase, track.pid, track.tid);
  add_text("name", name);
}

void ChromeTraceWriter::add_text(std::string_view key, std::string_view text) {
  fmt::format_to(std::back_inserter(event_), R"(,"{}":)", key);
  append_trace_value(event_, text);
}

// The format counts microseconds.
void ChromeTraceWriter::add_time(std::string_view key, Nanos time) {
  fmt::format_to(std::back_inserter(event_), R"(,"{}":{}{}.{:03})", key, time < 0 ? "-" : "", std::abs(time / 1000),
                 std::abs(time % 1000));
}

void ChromeTraceWriter::end(Arguments arguments) {
  std::string_view before = R"(,"args":{)";
  for (const Argument& argument : arguments) {
    event_ += std::exchange(before, ",");
    append_trace_value(event_, argument.name);
    event_ += ':';
    std::visit([this](auto value) { append_trace_value(event_, value); }, argument.value);
  }
  event_ += arguments.size() > 0 ? "}}" : "}";
  output_.write(event_);
}

}  // namespace etwlens::api
