#include "api/routes/ipt/decode.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/ipt/code.h"
#include "api/routes/ipt/streams.h"
#include "api/routes/ipt/summary.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "decoder/ipt/packets/packet_listing.h"
#include "storage/queries/ipt/events.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

// Damage is listed as one packet, however long it is.
constexpr size_t kMaxShownPacketBytes = 16;
constexpr size_t kMaxShownOpenCalls = 256;

// It outlives the handler when the reply is streamed.
struct Decoding {
  storage::IptInput input;
  storage::IptViewOptions options;
  const Request& request;

  Progress& progress() const { return request.progress(); }
  ipt::FlowSummary run() const {
    ipt::PathSink no_path;
    return input.decode(no_path, progress());
  }
  Json summary(const ipt::FlowSummary& flow) const { return ipt_summary(input, flow, progress()); }
  Json frame(std::optional<uint64_t> address) const {
    return address > 0U ? frame_json(input.frame_at(*address)) : Json();
  }
};

storage::IptViewOptions requested_ipt_view(const Request& request, const ipt::ClockRates& clock) {
  const bool is_text = request.get<std::string>("format") == "text";
  return {.start = request.get<int64_t>("start"),
          .count = request.find<uint64_t>("count"),
          .folding = {request.find<uint32_t>("node"), request.find<uint32_t>("depth"),
                      request.find<bool>("fold").value_or(is_text)},
          .counts_instructions = request.get<std::string>("axis") == "instructions",
          .clock = clock};
}

// Of a list that is not held in memory: one more than the page holds, to learn whether another follows.
class WindowPage {
 public:
  WindowPage(const Request& request, ipt::Window whole) : request_(request), limit_(page_limit(request)) {
    const std::optional<Position> start = page_start(request, 1);
    skipped_ = std::min(start ? static_cast<uint64_t>(start->front()) : 0, whole.count);
    window_ = {whole.first + skipped_, std::min<uint64_t>(limit_ + 1, whole.count - skipped_)};
  }

  ipt::Window window() const { return window_; }

  Json added_to(Json summary, Json items) const {
    std::optional<Position> next;
    if (items.size() > limit_) {
      items.erase(limit_);
      next = Position{static_cast<int64_t>(skipped_ + limit_)};
    }
    summary["next"] = next_cursor(request_, next);
    summary["items"] = std::move(items);
    return summary;
  }

 private:
  const Request& request_;
  size_t limit_;
  uint64_t skipped_ = 0;
  ipt::Window window_;
};

Json instructions_view(const Decoding& decoding) {
  const storage::IptInput& input = decoding.input;
  const WindowPage page(decoding.request, ipt_window(input, decoding.options, decoding.progress()));
  std::vector<ipt::ListedInstruction> listed;
  ipt::InstructionLister lister(page.window(),
                                [&listed](const ipt::ListedInstruction& each) { listed.push_back(each); });
  const ipt::FlowSummary flow = input.decode(lister, decoding.progress(), {.clock = decoding.options.clock});
  Json items = Json::array();
  for (const ipt::ListedInstruction& each : listed) {
    items.push_back({{"index", each.index},
                     {"frame", frame_json(input.frame_at(each.address))},
                     {"text", ipt::disassemble(input.code(), each)},
                     {"entry", each.entry ? Json(ipt::entry_name(*each.entry)) : Json()},
                     {"target", decoding.frame(each.to)},
                     {"taken", each.taken ? Json(*each.taken) : Json()},
                     {"before_end_ns", flow.end_time ? Json(*flow.end_time - each.time.value_or(0)) : Json()}});
  }
  return page.added_to(decoding.summary(flow), std::move(items));
}

Json packets_view(const Decoding& decoding) {
  const Bytes trace = decoding.input.trace();
  const WindowPage page(decoding.request, {});
  Json items = Json::array();
  ipt::list_packets(trace, page.window(), decoding.progress(), [&](const ipt::ListedPacket& listed) {
    items.push_back({{"offset", listed.offset},
                     {"type", ipt::packet_name(listed.packet.type)},
                     {"value", text_or_null(describe(listed.packet))},
                     {"raw", hex_bytes(trace.subspan(listed.offset, std::min(listed.size, kMaxShownPacketBytes)))}});
  });
  return page.added_to(decoding.summary(decoding.run()), std::move(items));
}

Json call_row_json(const Decoding& decoding, const storage::IptCalls& calls, const ipt::CallRow& row) {
  const ipt::CallNode& node = calls.tree[row.node];
  const bool is_listed_gap = node.via == ipt::Via::kGap && node.gap < calls.flow.gaps.size();
  return {{"node", row.node},
          {"parent", node.parent != ipt::CallNode::kNoParent ? Json(node.parent) : Json()},
          {"depth", node.depth},
          {"via", ipt::via_name(node.via)},
          {"target", decoding.frame(node.target)},
          {"site", decoding.frame(node.site)},
          {"ending", ipt::ending_name(node.ending)},
          {"first_instruction", node.first},
          {"instructions", node.instructions},
          {"own_instructions", node.own_instructions},
          {"before_end_ns", integer_or_null(calls.before_end(node))},
          {"duration_ns", integer_or_null(calls.duration(node))},
          {"descendants", node.descendants},
          {"cut", row.is_cut},
          {"repeats", row.repeats},
          {"cycle", row.cycle},
          {"gap", is_listed_gap ? Json(node.gap) : Json()}};
}

Json calls_view(const Decoding& decoding) {
  const storage::IptCalls calls = ipt_calls(decoding.input, decoding.options, decoding.progress());
  const std::vector<ipt::CallRow> rows = call_rows(calls.tree, decoding.options.folding);
  const auto to_json = [&](const ipt::CallRow& row) { return call_row_json(decoding, calls, row); };
  const std::vector<uint32_t> open = open_calls(calls.tree);
  Json stack = Json::array();
  for (auto node = open.rbegin(); node != open.rend() && stack.size() < kMaxShownOpenCalls; ++node) {
    stack.push_back(to_json({.node = *node}));
  }
  Json reply = decoding.summary(calls.flow);
  reply["nodes"] = calls.tree.size();
  reply["rows"] = rows.size();
  reply["times"] = calls.flow.end_time ? Json(calls.flow.time_is_estimated ? "estimated" : "measured") : Json();
  reply["stack"] = std::move(stack);
  reply.update(page_of(decoding.request, rows, to_json));
  return reply;
}

// These have no room for gaps, so a first pass counts them for a header. It also fails before anything is sent.
Reply bare_stream(const std::shared_ptr<const Decoding>& decoding, std::string_view type,
                  ipt::FlowSummary (*write)(const IptStream&)) {
  const uint64_t gaps = decoding->run().gap_count;
  Reply reply = Reply::stream(type, [decoding, write](Output& output) {
    write({decoding->input, decoding->options, decoding->progress(), output});
  });
  reply.headers.set("Etwlens-Gaps", std::to_string(gaps));
  return reply;
}

Reply text_view(const std::shared_ptr<const Decoding>& decoding, const std::string& view) {
  if (view == "summary") {
    throw Error(ErrorCode::kInvalidArgument, "The view summary has no text form.",
                "Add view=calls, view=instructions or view=packets, or leave out format.");
  }
  return Reply::stream(kTextType, [decoding, view](Output& output) {
    const IptStream stream{decoding->input, decoding->options, decoding->progress(), output};
    if (view == "packets") return write_ipt_packets(stream);
    const ipt::FlowSummary flow = view == "calls" ? write_ipt_calls(stream) : write_ipt_instructions(stream);
    output.write(ipt_doubts_text(stream.input, flow, stream.progress));
  });
}

}  // namespace

Reply decode_ipt_event(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::EventId id = requested_event(request, reader).id();
  storage::IptSource source(store, reader, requested_ipt_code(request));
  const auto decoding = std::make_shared<const Decoding>(
      Decoding{source.input(id), requested_ipt_view(request, ipt_clock_rates(reader, id)), request});
  const auto view = request.get<std::string>("view");
  if (view == "addresses") return bare_stream(decoding, kTextType, write_ipt_addresses);
  if (view == "chrome") {
    return bare_stream(decoding, kJsonType, write_ipt_chrome_trace).download_as(fmt::format("ipt-{}.json", id));
  }
  if (request.get<std::string>("format") == "text") return text_view(decoding, view);
  if (view == "calls") return calls_view(*decoding);
  if (view == "instructions") return instructions_view(*decoding);
  if (view == "packets") return packets_view(*decoding);
  return decoding->summary(decoding->run());
}

}  // namespace etwlens::api
