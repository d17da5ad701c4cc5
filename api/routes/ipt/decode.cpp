#include "api/routes/ipt/decode.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/ipt/code.h"
#include "api/routes/ipt/summary.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "decoder/ipt/listing.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

// Damage is listed as one packet, however long it is.
constexpr size_t kMaxShownPacketBytes = 16;

// It outlives the handler when the reply is streamed.
class Decoding {
 public:
  Decoding(storage::IptInput input, Progress& progress) : input_(std::move(input)), progress_(progress) {}

  const storage::IptInput& input() const { return input_; }
  const Progress& progress() const { return progress_; }

  ipt::FlowSummary run(ipt::PathSink& sink) { return input_.decode(sink, progress_); }
  ipt::FlowSummary run() {
    ipt::PathSink no_path;
    return run(no_path);
  }
  Json summary(const ipt::FlowSummary& flow) const { return ipt_summary(input_, flow, progress_); }

 private:
  storage::IptInput input_;
  Progress& progress_;
};

// One more than the page holds, to learn whether another follows.
ipt::Window requested_window(const Request& request) {
  const std::optional<Position> start = page_start(request, 1);
  return {start ? static_cast<uint64_t>(start->front()) : 0, page_limit(request) + 1};
}

Json with_page(Json summary, Json items, const Request& request, ipt::Window window) {
  std::optional<Position> next;
  if (items.size() == window.count) {
    items.erase(items.size() - 1);
    next = Position{static_cast<int64_t>(window.first + items.size())};
  }
  summary["next"] = next_cursor(request, next);
  summary["items"] = std::move(items);
  return summary;
}

Json instructions_view(Decoding& decoding, const Request& request) {
  const storage::IptInput& input = decoding.input();
  const ipt::Window window = requested_window(request);
  Json items = Json::array();
  ipt::InstructionLister lister(window, [&](const ipt::ListedInstruction& instruction) {
    items.push_back({{"index", instruction.index},
                     {"frame", frame_json(input.frame_at(instruction.address))},
                     {"text", ipt::disassemble(input.code(), instruction)},
                     {"entry", instruction.entry ? Json(ipt::entry_name(*instruction.entry)) : Json()}});
  });
  const ipt::FlowSummary flow = decoding.run(lister);
  return with_page(decoding.summary(flow), std::move(items), request, window);
}

Json packets_view(Decoding& decoding, const Request& request) {
  const Bytes trace = decoding.input().trace();
  const ipt::Window window = requested_window(request);
  Json items = Json::array();
  ipt::list_packets(trace, window, decoding.progress(), [&](const ipt::ListedPacket& listed) {
    items.push_back({{"offset", listed.offset},
                     {"type", ipt::packet_name(listed.packet.type)},
                     {"value", text_or_null(describe(listed.packet))},
                     {"raw", hex_bytes(trace.subspan(listed.offset, std::min(listed.size, kMaxShownPacketBytes)))}});
  });
  return with_page(decoding.summary(decoding.run()), std::move(items), request, window);
}

// The text has no room for gaps, so a first pass counts them for a header. It also fails before anything is sent.
Reply addresses_view(const std::shared_ptr<Decoding>& decoding) {
  const uint64_t gaps = decoding->run().gap_count;
  Reply reply = Reply::stream(kTextType, [decoding](Output& output) {
    ipt::AddressWriter writer([&output](std::string_view text) { output.write(text); });
    decoding->run(writer);
    writer.flush();
  });
  reply.headers.set("Etwlens-Gaps", std::to_string(gaps));
  return reply;
}

Schema item_schema() {
  return schema::object({
      occasional({"index", schema::integer(), "An instruction's place in the path, from 0."}),
      occasional({"frame", frame_schema(), "Its address."}),
      occasional({"text", schema::text(), "Its disassembly."}),
      occasional({"entry", schema::nullable(schema::choice({"start", "resume", "interrupt", "gap"})),
                  "Why it does not simply follow the one before."}),
      occasional({"offset", schema::integer(), "A packet's place in the unwrapped trace."}),
      occasional({"type", schema::text(), "Its type, such as tnt.8."}),
      occasional({"value", nullable_text(), "What it carries."}),
      occasional({"raw", schema::text(), "Its bytes in hex."}),
  });
}

}  // namespace

Fields ipt_decode_parameters() {
  return Fields{with_default({"view", schema::choice({"summary", "addresses", "packets", "instructions"}),
                              "What to show. packets and instructions add a list to the summary."},
                             "summary")} +
         ipt_code_parameters() + paging_parameters();
}

Schema ipt_decode_schema() {
  return schema::object(ipt_summary_fields() +
                        Fields{occasional({"next", nullable_text(), "The cursor of the list's next page."}),
                               occasional({"items", schema::array(item_schema()), "Instructions or packets."})});
}

Reply decode_ipt_event(storage::Store& store, const Request& request) {
  storage::TraceReader reader = store.read(request.path("id"), request.progress());
  const storage::EventId id = requested_event(request, reader).id();
  const auto decoding = std::make_shared<Decoding>(
      storage::IptSource(store, reader, requested_ipt_code(request)).input(id), request.progress());
  const auto view = request.get<std::string>("view");
  if (view == "addresses") return addresses_view(decoding);
  if (view == "instructions") return instructions_view(*decoding, request);
  if (view == "packets") return packets_view(*decoding, request);
  return decoding->summary(decoding->run());
}

}  // namespace etwlens::api
