#include "api/routes/values.h"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

Json inlined_call_json(const storage::InlinedCall& call) {
  return {{"function", call.function},
          {"file", text_or_null(call.file)},
          {"line", call.line != 0 ? Json(call.line) : Json()}};
}

}  // namespace

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json id_or_null(uint32_t id) {
  return id == kNoId ? Json() : Json(id);
}

Json integer_or_null(std::optional<int64_t> value) {
  return value ? Json(*value) : Json();
}

Json process_id_or_null(const storage::Process* process) {
  return process != nullptr ? Json(static_cast<int64_t>(process->id)) : Json();
}

Json process_name_or_null(const storage::Process* process) {
  return process != nullptr ? text_or_null(process->name) : Json();
}

Json number_or_null(std::optional<double> value) {
  return value ? Json(*value) : Json();
}

Schema nullable_number() {
  return schema::nullable(schema::number());
}

Schema nullable_time() {
  return schema::nullable(schema::time());
}

Schema nullable_text() {
  return schema::nullable(schema::text());
}

Schema nullable_integer() {
  return schema::nullable(schema::integer());
}

Json frame_json(const storage::Frame& frame) {
  Json inlined = Json::array();
  for (const storage::InlinedCall& call : frame.inlined) inlined.push_back(inlined_call_json(call));
  return {{"address", hex_address(frame.address)},
          {"module", text_or_null(frame.module)},
          {"function", text_or_null(frame.function)},
          {"symbol", text_or_null(frame.symbol())},
          {"file", text_or_null(frame.file)},
          {"line", frame.line != 0 ? Json(frame.line) : Json()},
          {"inlined", std::move(inlined)}};
}

Json frames_json(const std::vector<storage::Frame>& frames) {
  Json list = Json::array();
  for (const storage::Frame& frame : frames) list.push_back(frame_json(frame));
  return list;
}

Schema frame_schema() {
  const Schema call = schema::object({{"function", schema::text(), "Its name."},
                                      {"file", nullable_text(), "Its source file."},
                                      {"line", nullable_integer(), "The line reached within it."}});
  return schema::named("Frame", schema::object({
                                    {"address", schema::nullable(schema::address()), "Where the code is, if known."},
                                    {"module", nullable_text(), "The image that was there, such as tcpip.sys."},
                                    {"function", nullable_text(), "The function, if symbols name it."},
                                    {"symbol", nullable_text(), "The best name known, such as tcpip!TcpReceive+0x19."},
                                    {"file", nullable_text(), "The source file, if symbols name it."},
                                    {"line", nullable_integer(), "The line in that file."},
                                    {"inlined", schema::array(call), "The functions inlined there, innermost first."},
                                }));
}

Json loss_json(const storage::TraceInfo& trace, TimeRange range) {
  const storage::LossTotal lost = trace.loss_in(range);
  return {{"events", lost.events()}, {"buffers", lost.buffers}, {"outages", lost.outages},
          {"kernel", lost.kernel},   {"queue", lost.queue},     {"store", lost.store}};
}

Schema loss_schema() {
  return schema::named(
      "Loss", schema::object({
                  {"events", schema::integer(), "Events that were dropped: the sum of kernel, queue and store."},
                  {"buffers", schema::integer(), "Buffers that the logger dropped, or that were unreadable."},
                  {"outages", schema::integer(), "Times when an unknown number of events went unrecorded."},
                  {"kernel", schema::integer(), "Events that the logger dropped."},
                  {"queue", schema::integer(), "Events that came faster than they could be stored."},
                  {"store", schema::integer(), "Events that could not be written."},
              }));
}

}  // namespace etwlens::api
