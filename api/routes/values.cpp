#include "api/routes/values.h"

#include <nlohmann/json.hpp>

#include "decoder/base/text.h"

namespace etwlens::api {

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

Schema nullable_text() {
  return schema::nullable(schema::text());
}

Schema nullable_integer() {
  return schema::nullable(schema::integer());
}

Json frame_json(const storage::Frame& frame) {
  return {{"address", hex_address(frame.address)},
          {"module", text_or_null(frame.module)},
          {"function", nullptr},
          {"symbol", text_or_null(frame.symbol())},
          {"file", nullptr},
          {"line", nullptr}};
}

Json frames_json(const std::vector<storage::Frame>& frames) {
  Json list = Json::array();
  for (const storage::Frame& frame : frames) list.push_back(frame_json(frame));
  return list;
}

Schema frame_schema() {
  return schema::named("Frame", schema::object({
                                    {"address", schema::address(), "Where the code is."},
                                    {"module", nullable_text(), "The image that was there, such as tcpip.sys."},
                                    {"function", nullable_text(), "The function, if symbols name it."},
                                    {"symbol", nullable_text(), "The best name known, such as tcpip+0x1a2b."},
                                    {"file", nullable_text(), "The source file, if symbols name it."},
                                    {"line", nullable_integer(), "The line in that file."},
                                }));
}

Json loss_json(const storage::TraceInfo& trace) {
  return {{"events", trace.events_lost}, {"buffers", trace.buffers_lost}};
}

Schema loss_schema() {
  return schema::named("Loss", schema::object({
                                   {"events", schema::integer(), "Events that the logger dropped."},
                                   {"buffers", schema::integer(), "Buffers that it dropped, or that were unreadable."},
                               }));
}

}  // namespace etwlens::api
