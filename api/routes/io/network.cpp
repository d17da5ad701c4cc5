#include "api/routes/io/network.h"

#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/choices.h"
#include "api/routes/filters.h"
#include "api/routes/io/values.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/io/flows.h"
#include "storage/queries/io/questions.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

using storage::FlowGrouping;
using storage::FlowSort;
using NetworkAnswer = Json (*)(const Request& request, storage::PacketScan& scan);

Fields network_parameters() {
  return range_parameters() + process_parameters() +
         Fields{{"protocol", choice_among(io::kProtocolNames), "Only TCP, or only UDP."},
                {"address", schema::text(), "Only flows with this end, written as in replies, with or without a port."},
                {"port", schema::integer(0, UINT16_MAX), "Only flows with this port at either end."}};
}

std::function<Reply(const Request&)> network_handler(storage::Store& store, NetworkAnswer answer) {
  return [&store, answer](const Request& request) -> Json {
    storage::TraceReader reader = read_trace(store, request);
    storage::PacketFilter filter{.events = requested_process(request, reader),
                                 .protocol = requested_choice<io::Protocol>(request, "protocol", io::kProtocolNames),
                                 .address = request.find<std::string>("address"),
                                 .port = request.find<uint16_t>("port")};
    filter.events.range = requested_range(request, reader.info());
    storage::UnknownLayouts unknown_layouts(filter.events.range);
    storage::PacketScan scan(reader, filter, unknown_layouts);
    Json reply = answer(request, scan);
    add_answer_fields(reply, reader, filter.events.range, storage::kNetworkQuestion);
    add_unknown_layouts(reply, unknown_layouts);
    return reply;
  };
}

Fields traffic_fields() {
  return {{"sent_bytes", schema::integer(), "The data sent, without headers and retransmissions."},
          {"received_bytes", schema::integer(), "The data received."},
          {"sends", schema::integer(), "How many sends. One may be many packets."},
          {"receives", schema::integer(), "How many receives."},
          {"retransmits", schema::integer(), "How often data was sent again."},
          {"connects", schema::integer(), "Connections made from this machine."},
          {"accepts", schema::integer(), "Connections accepted."},
          {"reconnects", schema::integer(), "How often a request to connect was repeated for want of an answer."},
          {"disconnects", schema::integer(), "Connections closed."},
          {"failures", schema::integer(), "Attempts that failed. Windows gives them no endpoints."}};
}

Json traffic_json(const storage::FlowTotal& total) {
  using io::Transport;
  return {{"sent_bytes", total.sent_bytes},
          {"received_bytes", total.received_bytes},
          {"sends", total.count(Transport::kSend)},
          {"receives", total.count(Transport::kReceive)},
          {"retransmits", total.count(Transport::kRetransmit)},
          {"connects", total.count(Transport::kConnect)},
          {"accepts", total.count(Transport::kAccept)},
          {"reconnects", total.count(Transport::kReconnect)},
          {"disconnects", total.count(Transport::kDisconnect)},
          {"failures", total.count(Transport::kFailure)}};
}

Schema flow_schema() {
  return schema::object(
      io_owner_fields() +
      Fields{{"protocol", schema::nullable(choice_among(io::kProtocolNames)), "Unless several are added up."},
             {"local", nullable_text(), "This machine's end, such as 192.0.2.10:443 or [2001:db8::1]:443."},
             {"remote", nullable_text(), "The other end. With group=remote, its address alone."},
             {"first_ts", schema::integer(), "Its first event in the range."},
             {"last_ts", schema::integer(), "Its last."}} +
      traffic_fields());
}

Json list_flows(const Request& request, storage::PacketScan& scan) {
  const FlowGrouping grouping = requested_choice<FlowGrouping>(request, "group", storage::kFlowGroupingNames).value();
  const storage::FlowTotals totals = storage::total_flows(
      scan, grouping, requested_choice<FlowSort>(request, "sort", storage::kFlowSortNames).value());
  Json reply = traffic_json(totals.all);
  reply["folded"] = totals.folded;
  reply.update(page_of(request, totals.groups, [grouping](const storage::Flow& flow) {
    const storage::FlowKey& key = flow.key;
    Json item = io_owner_json(key.owner);
    item.update(Json{
        {"protocol", key.protocol ? Json(io::protocol_name(*key.protocol)) : Json()},
        {"local", text_or_null(key.local.text())},
        {"remote", text_or_null(grouping == FlowGrouping::kRemote ? key.remote.address_text() : key.remote.text())},
        {"first_ts", flow.total.first_ts},
        {"last_ts", flow.total.last_ts}});
    item.update(traffic_json(flow.total));
    return item;
  }));
  return reply;
}

Json show_network_timeline(const Request& request, storage::PacketScan& scan) {
  const Buckets buckets = requested_buckets(request, scan.range());
  return named_series_json(buckets, storage::traffic_over_time(scan, buckets));
}

}  // namespace

void add_network_routes(RouteTable& routes, storage::Store& store) {
  const Fields ordering = {
      with_default({"group", choice_among(storage::kFlowGroupingNames), "What to add up by. The rest is null."},
                   "flow"),
      with_default({"sort", choice_among(storage::kFlowSortNames), "The highest comes first."}, "bytes")};
  routes.add({.method = "GET",
              .path = "/traces/{id}/network/connections",
              .summary = "Add up TCP and UDP traffic by flow, process or remote address",
              .lane = Lane::kLong,
              .parameters = network_parameters() + ordering,
              .reply = schema::page(flow_schema(), traffic_fields() + Fields{folded_field()} + checked_answer_fields()),
              .handler = network_handler(store, list_flows)});
  routes.add({.method = "GET",
              .path = "/traces/{id}/network/timeline",
              .summary = "Show TCP and UDP traffic over time",
              .description = "The series are sent_bytes, received_bytes, retransmits, connects, accepts and failures.",
              .lane = Lane::kLong,
              .parameters = network_parameters() + bucket_parameters(),
              .reply = schema::object(named_series_fields() + checked_answer_fields()),
              .handler = network_handler(store, show_network_timeline)});
}

}  // namespace etwlens::api
