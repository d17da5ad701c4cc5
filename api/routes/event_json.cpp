#include "api/routes/event_json.h"

#include <nlohmann/json.hpp>

#include "api/routes/values.h"
#include "decoder/base/text.h"
#include "decoder/events/extended_fields.h"
#include "decoder/events/fields_json.h"

namespace etwlens::api {
namespace {

Fields event_fields() {
  return {{"id", schema::integer(), "Its id within the trace."},
          {"ts", schema::integer(), "Nanoseconds since the trace's start."},
          {"time", schema::time(), "The same in RFC 3339."},
          {"cpu", schema::integer(), "The processor that logged it."},
          {"pid", nullable_integer(), "The process that it is about."},
          {"process_id", nullable_integer(), "That process's one lifetime."},
          {"tid", nullable_integer(), "The thread that it is about."},
          {"process", nullable_text(), "The process's name."},
          {"provider", schema::guid(), "The provider's GUID."},
          {"provider_name", nullable_text(), "The provider's name."},
          {"name", schema::text(), "The event's name."},
          {"opcode", schema::integer(), "Its opcode."},
          {"level", schema::integer(), "From 1, critical, to 5, verbose; 0 if it has none."},
          {"stack_id", nullable_integer(), "Equal for events with the same stack."},
          {"fields", schema::map(schema::any()), "The payload by name. What cannot be decoded is hex, in `raw`."},
          occasional({"labels", schema::map(schema::text()), "What the schema calls the values of some fields."}),
          occasional({"message", schema::text(), "The provider's sentence, with the values filled in."}),
          occasional({"problem", schema::text(), "Why some or all of the payload was not decoded."})};
}

Json header_json(const Event& record) {
  return {{"id", record.type.id},
          {"version", record.type.version},
          {"task", record.type.task},
          {"channel", record.type.channel},
          {"keyword", hex_address(record.type.keyword)},
          {"pointer_size", record.type.pointer_size},
          {"pid", id_or_null(record.pid)},
          {"tid", id_or_null(record.tid)},
          {"raw_time", record.raw_time},
          {"activity", record.activity == Guid{} ? Json() : Json(record.activity.to_string())},
          {"payload_bytes", record.payload.size()}};
}

Schema header_schema() {
  return schema::object({{"id", schema::integer(), "A manifest event's id, or a WPP message's number."},
                         {"version", schema::integer(), "The version of its layout."},
                         {"task", schema::integer(), "Its task."},
                         {"channel", schema::integer(), "Its channel."},
                         {"keyword", schema::address(), "Its keyword bits."},
                         {"pointer_size", schema::integer(), "The writer's: 4 or 8."},
                         {"pid", nullable_integer(), "The process that wrote it."},
                         {"tid", nullable_integer(), "The thread that wrote it."},
                         {"raw_time", schema::integer(), "Its time in the logger's own clock."},
                         {"activity", schema::nullable(schema::guid()), "Its activity id."},
                         {"payload_bytes", schema::integer(), "The length of its payload."}});
}

}  // namespace

Json event_json(const storage::StoredEvent& event, const storage::TraceInfo& trace) {
  const storage::Process* const process = event.process();
  const storage::TypeInfo& type = event.type();
  const std::optional<storage::StackId> stack = event.stack_id();
  const events::DecodedEvent decoded = event.decode();
  Json::object_t object;
  object.reserve(18);  // a growing ordered_json copies its members
  object.emplace("id", event.id());
  object.emplace("ts", event.ts());
  object.emplace("time", trace.time_at(event.ts()).to_string());
  object.emplace("cpu", event.cpu());
  object.emplace("pid", id_or_null(event.pid()));
  object.emplace("process_id", process_id_or_null(process));
  object.emplace("tid", id_or_null(event.tid()));
  object.emplace("process", process_name_or_null(process));
  object.emplace("provider", type.provider);
  object.emplace("provider_name", text_or_null(type.provider_name));
  object.emplace("name", type.name);
  object.emplace("opcode", type.type.opcode);
  object.emplace("level", type.type.level);
  object.emplace("stack_id", stack ? Json(static_cast<int64_t>(*stack)) : Json());
  object.emplace("fields", events::fields_to_json(decoded.fields, events::AddressStyle::kShort));
  if (Json labels = events::labels_to_json(decoded.fields); !labels.empty())
    object.emplace("labels", std::move(labels));
  if (decoded.message) object.emplace("message", *decoded.message);
  if (decoded.problem) object.emplace("problem", *decoded.problem);
  return object;
}

Schema event_schema() {
  return schema::named("Event", schema::object(event_fields()));
}

Json event_detail_json(const storage::StoredEvent& event, const storage::TraceInfo& trace) {
  const Event record = event.record();
  const std::optional<storage::Stack> stack = event.stack();
  Json detail = event_json(event, trace);
  detail["stack"] = stack ? frames_json(stack->frames) : Json();
  detail["stack_complete"] = stack ? Json(stack->complete) : Json();
  detail["header"] = header_json(record);
  detail["extended"] = events::fields_to_json(events::extended_fields(record), events::AddressStyle::kShort);
  return detail;
}

Schema event_detail_schema() {
  return schema::object(
      event_fields() +
      Fields{{"stack", schema::nullable(schema::array(frame_schema())), "Innermost frame first."},
             {"stack_complete", schema::nullable(schema::boolean()), "False if the trace lacks a part of the stack."},
             {"header", header_schema(), "The record's header."},
             {"extended", schema::map(schema::any()), "Its extended items, such as the user or counters."}});
}

}  // namespace etwlens::api
