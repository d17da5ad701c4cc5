#include "api/routes/ipt/diff.h"

#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/ipt/code.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/ipt/diff.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

constexpr size_t kMaxDiffCallers = 32;

Schema compared_call_schema() {
  return schema::nullable(schema::object({{"node", schema::integer(), "Its id in the view calls."},
                                          {"target", frame_schema(), "Its first known address."},
                                          {"first_instruction", schema::integer(), "Its place in the path."},
                                          {"instructions", schema::integer(), "Its length."}}));
}

Json compared_call_json(const storage::IptInput& input, const ipt::CallTree& tree, uint32_t node) {
  return {{"node", node},
          {"target", frame_json(input.frame_at(tree[node].target))},
          {"first_instruction", tree[node].first},
          {"instructions", tree[node].instructions}};
}

Schema branch_use_schema() {
  const Schema way =
      schema::object({{"to", frame_schema(), "Where it went."}, {"count", schema::integer(), "How often."}});
  return schema::object({
      {"instruction", schema::integer(),
       "The branch's place in this path, when it first went a way of its own, or else when it first ran."},
      {"node", schema::integer(), "The call that it then ran in."},
      {"to", frame_schema(), "Where it went then."},
      {"ways", schema::array(way), "All that it did under these callers."},
  });
}

Json branch_use_json(const storage::IptInput& input, const ipt::BranchUse& use) {
  Json ways = Json::array();
  for (const ipt::Way& way : use.ways)
    ways.push_back({{"to", frame_json(input.frame_at(way.to))}, {"count", way.count}});
  return {{"instruction", use.decision.index},
          {"node", use.node},
          {"to", frame_json(input.frame_at(use.decision.to))},
          {"ways", std::move(ways)}};
}

Schema path_difference_schema() {
  return schema::object({
      {"kind", schema::choice({"parting", "omission", "loop"}),
       "parting: the bad path went a way that the good one never did. omission: it left out one of the good one's. "
       "loop: one went round a loop that the other left at once."},
      {"branch", frame_schema(), "The branch, with its source line."},
      {"callers", schema::array(frame_schema()),
       "The calls that led there in the bad path, innermost first; at most 32."},
      {"good", branch_use_schema(), "What the good path did."},
      {"bad", branch_use_schema(), "What the bad path did."},
  });
}

// A caller from before the path's start is known only by the address that was returned to.
Json callers_json(const storage::IptInput& input, const ipt::CallTree& tree, uint32_t node) {
  Json callers = Json::array();
  for (; tree[node].parent != ipt::CallNode::kNoParent && callers.size() < kMaxDiffCallers; node = tree[node].parent) {
    callers.push_back(frame_json(input.frame_at(tree[node].site != 0 ? tree[node].site : tree[node].return_to)));
  }
  return callers;
}

storage::IptInput requested_path(storage::Store& store, const Request& request, const std::string& trace,
                                 std::string_view name) {
  storage::TraceReader reader = store.read(trace, request.progress());
  return storage::IptSource(store, reader, requested_ipt_code(request)).input(request.get<storage::EventId>(name));
}

Json diff_ipt_paths(storage::Store& store, const Request& request) {
  const std::string& trace = requested_trace(store, request);
  const storage::IptInput good =
      requested_path(store, request, request.find<std::string>("good_trace").value_or(trace), "good");
  const storage::IptInput bad = requested_path(store, request, trace, "bad");
  const storage::IptDiff diff = ipt_diff(good, bad, request.find<std::string>("within"), request.progress());
  const auto to_json = [&](const ipt::Difference& difference) -> Json {
    return {{"kind", ipt::difference_name(difference.kind)},
            {"branch", frame_json(bad.frame_at(difference.bad.decision.from))},
            {"callers", callers_json(bad, diff.bad, difference.bad.node)},
            {"good", branch_use_json(good, difference.good)},
            {"bad", branch_use_json(bad, difference.bad)}};
  };
  Json reply = {{"verdict", diff.verdict},
                {"warnings", diff.warnings},
                {"alignment",
                 {{"method", diff.method},
                  {"good", diff.alignment ? compared_call_json(good, diff.good, diff.alignment->good) : Json()},
                  {"bad", diff.alignment ? compared_call_json(bad, diff.bad, diff.alignment->bad) : Json()}}},
                {"shared_branches", diff.paths.shared_branches},
                {"differences", diff.paths.differences.size()},
                {"first", diff.first() != nullptr ? to_json(*diff.first()) : Json()}};
  reply.update(page_of(request, diff.paths.differences, to_json));
  return reply;
}

}  // namespace

Route ipt_diff_route(storage::Store& store) {
  const Fields parameters = {
      required({"good", schema::integer(0, INT64_MAX), "The id of a ProcessorTrace event in which all went well."}),
      required({"bad", schema::integer(0, INT64_MAX), "The id of one in which it did not."}),
      {"good_trace", schema::text(), "The trace of the good event, if it is another."},
      {"within", schema::text(), "MODULE or MODULE!FUNCTION: compare the last call of this code in each path."}};
  const Schema alignment =
      schema::object({{"method", schema::text(), "How the paths were aligned."},
                      {"good", compared_call_schema(), "The call compared; null for the whole path."},
                      {"bad", compared_call_schema(), "Likewise."}});
  const Fields fields = {{"verdict", schema::text(), "Where the paths part, as a sentence."},
                         {"warnings", schema::array(schema::text()), "What could not be compared."},
                         {"alignment", alignment, "What was compared with what."},
                         {"shared_branches", schema::integer(), "The branches that both ran under the same callers."},
                         {"differences", schema::integer(), "Those of them that are listed, on all pages."},
                         {"first", schema::nullable(path_difference_schema()), "The first of them that is no loop."}};
  return {.method = "GET",
          .path = "/traces/{id}/ipt/diff",
          .summary = "Find the first branch at which a bad path parts from a good one",
          .description = "The list has partings, then omissions, then loops, each in the bad path's order.",
          .lane = Lane::kLong,
          .parameters = parameters + ipt_code_parameters(),
          .reply = schema::page(path_difference_schema(), fields),
          .errors = {ErrorCode::kTooLarge, ErrorCode::kUnreadable},
          .handler = [&store](const Request& request) { return diff_ipt_paths(store, request); }};
}

}  // namespace etwlens::api
