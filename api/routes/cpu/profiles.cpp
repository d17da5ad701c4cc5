#include <algorithm>
#include <any>
#include <array>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/choices.h"
#include "api/routes/cpu/query.h"
#include "api/routes/cpu/values.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "decoder/cpu/call_tree.h"
#include "storage/queries/cpu/disassembly.h"

namespace etwlens::api {
namespace {

using storage::CpuGroup;
using storage::CpuOrder;
using storage::CpuQuery;
using storage::CpuView;

constexpr int64_t kMaxTreeNodes = 100'000;

// In the order of CpuOrder.
constexpr auto kCpuOrderNames = std::to_array<std::string_view>({"self", "total", "self_change", "total_change"});

CpuOrder requested_cpu_order(const Request& request, const CpuQuery& query) {
  const CpuOrder order = requested_choice<CpuOrder>(request, "sort", kCpuOrderNames)
                             .value_or(query.baseline ? CpuOrder::kSelfChange : CpuOrder::kSelf);
  if (order < CpuOrder::kSelfChange || query.baseline) return order;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("sort={} needs a range to compare with.", name_among(kCpuOrderNames, order)),
              "Give baseline_from and baseline_to.");
}

Fields cpu_label_fields() {
  return Fields{{"name", schema::text(), "For people, and for the parameter `function`."}} + cpu_owner_fields() +
         Fields{
             occasional({"module", nullable_text(), "The image; null for code outside any."}),
             occasional({"frame", frame_schema(), "A function's entry, an instruction of a line, or the instruction."}),
             occasional({"is_return", schema::boolean(), "Whether the call before this instruction is what counts."})};
}

Json cpu_label_json(const storage::CpuLabel& label) {
  Json json = {{"name", label.name}};
  if (label.group <= CpuGroup::kThread) add_cpu_owner(json, label.owner, label.group == CpuGroup::kThread);
  if (label.group >= CpuGroup::kModule) json["module"] = label.module != nullptr ? Json(label.module->name) : Json();
  if (label.frame) json["frame"] = frame_json(*label.frame);
  if (label.group == CpuGroup::kInstruction) json["is_return"] = label.is_return;
  return json;
}

struct CpuListing {
  CpuView view;
  std::vector<cpu::Tally> ranked;
};

// An export asks for page after page, and each would otherwise cost the whole profile.
CpuListing& kept_cpu_listing(storage::TraceReader& reader, const Request& request,
                             const std::function<CpuListing()>& make) {
  std::any& kept = request.context().pins->kept;
  if (!kept.has_value()) kept = std::make_shared<CpuListing>(make());
  CpuListing& listing = *std::any_cast<std::shared_ptr<CpuListing>&>(kept);
  listing.view.use_reader(reader);
  return listing;
}

Reply list_cpu_top(storage::TraceReader& reader, const Request& request) {
  const CpuGroup group = requested_cpu_group(request);
  CpuQuery query = requested_cpu_comparison(request, reader);
  query.with_idle = request.find<bool>("idle").value_or(group <= CpuGroup::kThread);
  if (group == CpuGroup::kWaitReason && query.measure != storage::CpuMeasure::kWait) {
    throw Error(ErrorCode::kInvalidArgument, "Only waits have a reason.", "Add measure=wait, or choose another group.");
  }
  const CpuOrder order = requested_cpu_order(request, query);
  const CpuListing& listing = kept_cpu_listing(reader, request, [&] {
    CpuListing made{CpuView(reader, query, group)};
    made.ranked = storage::rank_cpu_labels(made.view.profile(), order, query.baseline_scale());
    return made;
  });
  const CpuView& view = listing.view;
  const std::vector<cpu::Tally>& ranked = listing.ranked;
  const auto whole = static_cast<double>(view.summary().total.amount);
  return with_page(cpu_summary_json(reader, query, view.summary()), request, ranked.size(), [&](size_t index) {
    const cpu::Tally& tally = ranked[index];
    Json row = cpu_label_json(view.describe(tally.label));
    row["samples"] = tally.self.events;
    add_cpu_weights(row, tally.self, tally.total, query);
    row["self_percent"] = cpu_percent(tally.self.amount, whole);
    row["total_percent"] = cpu_percent(tally.total.amount, whole);
    return row;
  });
}

Json tree_node_json(const CpuView& view, const cpu::TreeNode& node, const CpuQuery& query) {
  Json json = {{"parent", nullptr}, {"depth", node.depth}, {"name", "all"}, {"kind", "root"}};
  if (node.label != cpu::kNoLabel) {
    const storage::CpuLabel label = view.describe(node.label);
    json["parent"] = node.parent;
    json["name"] = label.name;
    json["kind"] = cpu_group_name(label.group);
    if (label.module != nullptr) json["module"] = label.module->name;
    if (label.group <= CpuGroup::kThread) add_cpu_owner(json, label.owner, label.group == CpuGroup::kThread);
  }
  add_cpu_weights(json, node.self, node.total, query);
  return json;
}

Reply show_cpu_tree(storage::TraceReader& reader, const Request& request) {
  const CpuQuery query = requested_cpu_comparison(request, reader);
  const auto root = request.get<std::string>("root");
  const CpuGroup root_group = root == "thread" ? CpuGroup::kThread : CpuGroup::kProcess;
  CpuView view(reader, query, requested_cpu_group(request), root != "none" ? std::optional(root_group) : std::nullopt);
  const bool shows_callers = request.get<std::string>("direction") == "callers";
  if (request.has("function")) {
    (shows_callers ? cpu::keep_callers : cpu::keep_callees)(view.profile(), view.find(requested_cpu_function(request)));
  }
  if (shows_callers) cpu::invert(view.profile());
  const cpu::CallTree tree = cpu::call_tree(view.profile(), request.get<size_t>("nodes"), request.progress());

  Json reply = cpu_summary_json(reader, query, view.summary());
  reply["truncated"] = tree.truncated;
  Json& nodes = reply["nodes"] = Json::array();
  for (const cpu::TreeNode& node : tree.nodes) nodes.push_back(tree_node_json(view, node, query));
  return reply;
}

Reply list_cpu_calls(storage::TraceReader& reader, const Request& request) {
  const CpuQuery query = requested_cpu_comparison(request, reader);
  CpuView view(reader, query, requested_cpu_group(request));
  const cpu::Neighbours found = cpu::neighbours_of(view.profile(), view.find(requested_cpu_function(request)));
  Json reply = cpu_summary_json(reader, query, view.summary());
  reply["function"] = cpu_label_json(view.describe(found.own.label));
  add_cpu_weights(reply["function"], found.own.self, found.own.total, query);
  return with_page(std::move(reply), request, found.callers.size() + found.callees.size(), [&](size_t index) {
    const bool is_caller = index < found.callers.size();
    const cpu::Neighbour& other = is_caller ? found.callers[index] : found.callees[index - found.callers.size()];
    Json row = {{"relation", is_caller ? "caller" : "callee"}};
    row.update(cpu_label_json(view.describe(other.label)));
    row["total"] = other.weight.amount;
    if (query.baseline) row["baseline_total"] = other.weight.baseline;
    return row;
  });
}

Reply list_cpu_stacks(storage::TraceReader& reader, const Request& request) {
  const CpuQuery query = requested_cpu_query(request, reader);
  CpuListing& listing = kept_cpu_listing(reader, request, [&] {
    CpuListing made{CpuView(reader, query, CpuGroup::kInstruction, CpuGroup::kProcess)};
    cpu::merge_equal_stacks(made.view.profile());
    return made;
  });
  CpuView& view = listing.view;
  const cpu::Profile& profile = view.profile();
  return with_page(cpu_summary_json(reader, query, view.summary()), request, profile.stacks.size(), [&](size_t index) {
    const cpu::WeightedStack& stack = profile.stacks[index];
    Json row = {{"samples", stack.weight.events}, {"total", stack.weight.amount}};
    std::vector<storage::Frame> frames;
    for (const cpu::Label part : profile.labels_of(stack)) {
      storage::CpuLabel label = view.describe(part);
      if (label.group == CpuGroup::kProcess) add_cpu_owner(row, label.owner, false);
      if (label.group == CpuGroup::kWaitReason) row["reason"] = label.name;
      if (label.frame) frames.push_back(std::move(*label.frame));
    }
    row["frames"] = frames_json(frames);
    return row;
  });
}

Reply list_cpu_instructions(storage::TraceReader& reader, const Request& request) {
  const CpuQuery query = requested_cpu_comparison(request, reader);
  const storage::CpuDisassembly listing =
      storage::disassemble_cpu_function(reader, query, requested_cpu_function(request));
  Json reply = cpu_summary_json(reader, query, listing.summary);
  reply["function"] = listing.name;
  reply["module"] = listing.module->name;
  reply["missing_image"] = nullptr;
  if (const std::optional<storage::SymbolFileStatus>& missing = listing.missing_image) {
    reply["missing_image"] = {{"detail", missing->detail}, {"remedy", missing->remedy}};
  }
  return with_page(std::move(reply), request, listing.instructions.size(), [&](size_t index) {
    const storage::SampledInstruction& instruction = listing.instructions[index];
    const storage::Frame frame = reader.symbols().frame(listing.module, listing.module->base + instruction.rva);
    Json row = {{"address", hex_address(frame.address)},
                {"symbol", frame.symbol()},
                {"bytes", text_or_null(hex_bytes(instruction.bytes))},
                {"text", text_or_null(instruction.text)},
                {"file", text_or_null(frame.file)},
                {"line", frame.line != 0 ? Json(frame.line) : Json()}};
    add_cpu_weights(row, instruction.self, instruction.total, query);
    return row;
  });
}

Field cpu_function_parameter() {
  return {"function", schema::text(), "A name from cpu/top, such as tcpip!TcpReceive, TcpReceive or tcpip+0x1a2b."};
}

Field code_group_parameter() {
  return with_default({"group", schema::choice(cpu_group_names(CpuGroup::kModule)), "What counts as one frame."},
                      "function");
}

Route cpu_top_route() {
  const Fields own = {with_default({"group", schema::choice(cpu_group_names()), "What a row is."}, "process"),
                      {"sort", choice_among(kCpuOrderNames), "By default self, or self_change with a baseline."}};
  const Fields row = cpu_label_fields() +
                     Fields{{"samples", schema::integer(), "The samples, waits or calls that make up self."}} +
                     cpu_weight_fields() +
                     Fields{{"self_percent", schema::number(), "self, of the reply's total."},
                            {"total_percent", schema::number(), "total, of the reply's total."}};
  return {.path = "top",
          .summary = "Rank processes, threads, modules, functions, lines or instructions by samples or waits",
          .parameters = own + cpu_comparison_parameters(),
          .reply = schema::page(schema::object(row), cpu_summary_fields()),
          .errors = {ErrorCode::kTooLarge}};
}

Route cpu_tree_route() {
  const Fields own = {
      code_group_parameter(),
      with_default({"root", schema::choice({"process", "thread", "none"}), "What each stack begins with."}, "process"),
      with_default({"direction", schema::choice({"callees", "callers"}), "What a node's children are."}, "callees"),
      cpu_function_parameter(),
      with_default({"nodes", schema::integer(1, kMaxTreeNodes), "At most this many, the heaviest."}, "2000")};
  std::vector<std::string> kinds = cpu_group_names();
  kinds.emplace_back("root");
  const Fields node = Fields{{"parent", nullable_integer(), "Its position in `nodes`; null for the root."},
                             {"depth", schema::integer(), "0 for the root."},
                             {"name", schema::text(), "For people, and for the parameter `function`."},
                             {"kind", schema::choice(kinds), "What it stands for."},
                             occasional({"module", schema::text(), "The image that holds its code."})} +
                      cpu_owner_fields() + cpu_weight_fields();
  const Fields tree = {{"truncated", schema::boolean(), "Whether nodes were left out. Totals still include them."},
                       {"nodes", schema::array(schema::object(node)), "Depth first, and the heaviest child first."}};
  return {.path = "tree",
          .summary = "Give the call tree, as a flame graph needs it",
          .description = "With `function`, the tree grows from that function.",
          .parameters = own + cpu_comparison_parameters(),
          .reply = schema::object(cpu_summary_fields() + tree),
          .errors = {ErrorCode::kTooLarge}};
}

Route cpu_calls_route() {
  const Fields row = Fields{{"relation", schema::choice({"caller", "callee"}), "Callers come first."}} +
                     cpu_label_fields() +
                     Fields{{"total", schema::integer(), "The weight of the stacks that hold this call."},
                            occasional({"baseline_total", schema::integer(), "The same in the baseline."})};
  const Field own = {"function", schema::object(cpu_label_fields() + cpu_weight_fields()), "The one asked for."};
  return {
      .path = "calls",
      .summary = "List one function's callers and callees",
      .parameters = Fields{required(cpu_function_parameter()), code_group_parameter()} + cpu_comparison_parameters(),
      .reply = schema::page(schema::object(row), cpu_summary_fields() + Fields{own}),
      .errors = {ErrorCode::kTooLarge}};
}

Route cpu_stacks_route() {
  const Fields row = Fields{{"samples", schema::integer(), "Its samples, waits or calls."},
                            {"total", schema::integer(), "Their weight."},
                            occasional({"reason", schema::text(), "Why the threads waited."})} +
                     cpu_owner_fields() + Fields{{"frames", schema::array(frame_schema()), "Innermost first."}};
  return {.path = "stacks",
          .summary = "List each process's whole stacks, the heaviest first",
          .parameters = cpu_query_parameters(),
          .reply = schema::page(schema::object(row), cpu_summary_fields()),
          .errors = {ErrorCode::kTooLarge}};
}

Route cpu_disassembly_route() {
  const Fields row = {{"address", schema::address(), "In one of the processes that ran it."},
                      {"symbol", schema::text(), "Its place in the function or the module."},
                      {"bytes", nullable_text(), "In hex."},
                      {"text", nullable_text(), "In Intel's syntax."},
                      {"file", nullable_text(), "The source file, if symbols name it."},
                      {"line", nullable_integer(), "The line in that file."}};
  const Fields missing = {{"detail", schema::text(), "Why."}, {"remedy", schema::text(), "What to do about it."}};
  const Fields own = {{"function", schema::text(), "The function's name."},
                      {"module", schema::text(), "The image that holds it."},
                      {"missing_image", schema::nullable(schema::object(missing)),
                       "Set if the code is not at hand. Only instructions that have weight are then listed."}};
  return {.path = "disassembly",
          .summary = "List one function's instructions with the samples on each",
          .parameters = Fields{required(cpu_function_parameter())} + cpu_comparison_parameters(),
          .reply = schema::page(schema::object(row + cpu_weight_fields()), cpu_summary_fields() + own),
          .errors = {ErrorCode::kConflict, ErrorCode::kTooLarge}};
}

}  // namespace

void add_cpu_profile_routes(RouteTable& routes, storage::Store& store) {
  add_cpu_route(routes, store, cpu_top_route(), list_cpu_top);
  add_cpu_route(routes, store, cpu_tree_route(), show_cpu_tree);
  add_cpu_route(routes, store, cpu_calls_route(), list_cpu_calls);
  add_cpu_route(routes, store, cpu_stacks_route(), list_cpu_stacks);
  add_cpu_route(routes, store, cpu_disassembly_route(), list_cpu_instructions);
}

}  // namespace etwlens::api
