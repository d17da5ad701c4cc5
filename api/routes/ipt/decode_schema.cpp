#include <utility>

#include "api/routes/ipt/code.h"
#include "api/routes/ipt/decode.h"
#include "api/routes/ipt/summary.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"

namespace etwlens::api {
namespace {

Field ipt_target_field() {
  return {"target", schema::nullable(frame_schema()),
          "Where a call's code was first seen, or where a taken branch led."};
}

Field ipt_time_field() {
  return {"before_end_ns", nullable_integer(), "How long before the path's end it began. Null without timing packets."};
}

Fields ipt_call_fields() {
  return {
      {"node", schema::integer(), "A call's id, for the parameter node."},
      {"parent", nullable_integer(), "Its caller's id."},
      {"depth", schema::integer(), "0 for a root."},
      {"via", schema::choice({"call", "jump", "interrupt", "system_call", "resume", "start", "return", "gap"}),
       "How the path came into it. start and return were on the stack before the path began."},
      {"site", schema::nullable(frame_schema()), "The instruction that led to it, or that it interrupted."},
      {"ending", schema::choice({"returned", "open", "unknown"}),
       "open is on the stack at the end; unknown met a gap."},
      {"first_instruction", schema::integer(), "Its place in the path."},
      {"instructions", schema::integer(), "With those of its descendants."},
      {"own_instructions", schema::integer(), "Without them."},
      {"duration_ns", nullable_integer(), "Null without timing packets."},
      {"descendants", schema::integer(), "The nodes below it, shown or not."},
      {"cut", schema::boolean(), "depth leaves its descendants out."},
      {"repeats", schema::integer(), "How many calls the row stands for. The other fields are of the first."},
      {"cycle", schema::integer(), "How many sibling rows take turns in those repeats."},
      {"gap", nullable_integer(), "For a gap, its index in gaps."},
  };
}

Schema ipt_item_schema() {
  const Fields instruction = {{"index", schema::integer(), "An instruction's place in the path, from 0."},
                              {"frame", frame_schema(), "Its address."},
                              {"text", schema::text(), "Its disassembly."},
                              {"entry", schema::nullable(schema::choice({"start", "resume", "interrupt", "gap"})),
                               "Why it does not simply follow the one before."},
                              {"taken", schema::nullable(schema::boolean()), "Of a conditional branch."}};
  const Fields packet = {{"offset", schema::integer(), "A packet's place in the unwrapped trace."},
                         {"type", schema::text(), "Its type, such as tnt.8."},
                         {"value", nullable_text(), "What it carries."},
                         {"raw", schema::text(), "Its bytes in hex."}};
  Fields fields = ipt_call_fields() + Fields{ipt_target_field(), ipt_time_field()} + instruction + packet;
  for (Field& field : fields) field.is_occasional = true;
  return schema::object(std::move(fields));
}

}  // namespace

Fields ipt_decode_parameters() {
  const Fields view = {
      with_default({"view", schema::choice({"summary", "calls", "instructions", "packets", "addresses", "chrome"}),
                    "What to show. calls, instructions and packets add a list to the summary."},
                   "summary"),
      with_default({"format", schema::choice({"json", "text"}), "text gives a whole list, for a terminal."}, "json"),
      with_default({"start", schema::integer(), "The first instruction to show. If negative, it counts from the end."},
                   "0"),
      {"count", schema::integer(0, INT64_MAX), "The most instructions to show."},
      {"node", schema::integer(0, UINT32_MAX),
       "Only this call, by its id in the view calls with the same start and count."},
      {"depth", schema::integer(0, UINT32_MAX), "The most levels of calls below the roots, or below node."},
      {"fold", schema::boolean(), "Show calls that repeat as one row. By default only text does."},
      with_default(
          {"axis", schema::choice({"time", "instructions"}), "Of the view chrome. time needs fine timing packets."},
          "time")};
  return view + ipt_code_parameters() + paging_parameters();
}

Schema ipt_decode_schema() {
  const Schema call = schema::object(ipt_call_fields() + Fields{ipt_target_field(), ipt_time_field()});
  return schema::object(
      ipt_summary_fields() +
      Fields{occasional({"nodes", schema::integer(), "The size of the call tree."}),
             occasional({"rows", schema::integer(), "Its rows on all pages, after folding."}),
             occasional({"times", schema::nullable(schema::choice({"measured", "estimated"})),
                         "estimated if a clock's rate had to be assumed. Null without timing packets."}),
             occasional(
                 {"stack", schema::array(call), "The calls that are open at the end, innermost first; at most 256."}),
             occasional({"next", nullable_text(), "The cursor of the list's next page."}),
             occasional({"items", schema::array(ipt_item_schema()), "Calls, instructions or packets."})});
}

}  // namespace etwlens::api
