#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

#include "api/routing/reply.h"
#include "decoder/base/time.h"

namespace etwlens::api {

// Streams the Trace Event Format, which Perfetto, chrome://tracing and speedscope open. Texts are UTF-8.
class ChromeTraceWriter {
 public:
  struct Track {
    uint32_t pid = 0;
    uint32_t tid = 0;
  };
  struct Argument {
    std::string_view name;
    std::variant<int64_t, double, std::string_view> value;
  };
  using Arguments = std::initializer_list<Argument>;

  explicit ChromeTraceWriter(Output& output);

  void name_process(uint32_t pid, std::string_view name);
  void name_thread(Track track, std::string_view name);
  // The slices of one track must nest. Of two that begin together, write the outer first.
  void slice(Track track, std::string_view category, std::string_view name, TimeRange range, Arguments arguments = {});
  void instant(Track track, std::string_view category, std::string_view name, Nanos ts, Arguments arguments = {});
  // A value that holds until the process's next one of that name.
  void counter(uint32_t pid, std::string_view name, Nanos ts, double value);
  // Call it last.
  void finish();

 private:
  void begin(char phase, Track track, std::string_view name);
  void add_text(std::string_view key, std::string_view text);
  void add_time(std::string_view key, Nanos time);
  void end(Arguments arguments);

  Output& output_;
  std::string event_;
  std::string_view separator_ = "\n";
};

}  // namespace etwlens::api
