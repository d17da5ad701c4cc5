#include "api/routes/dump/report.h"

#include <array>

#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/choices.h"
#include "api/routes/dump/stacks.h"
#include "api/routes/values.h"
#include "decoder/base/text.h"
#include "decoder/dump/codes.h"
#include "storage/queries/dump/report.h"

namespace etwlens::api {
namespace {

// Each in the order of its enumeration.
constexpr auto kDumpKindNames =
    std::to_array<std::string_view>({"user", "triage", "full", "bitmap", "live", "debugger"});

constexpr auto kLoggerSourceNames = std::to_array<std::string_view>({"tagged_data", "logger_list", "recovered"});

Schema nullable_flag() {
  return schema::nullable(schema::boolean());
}

Json flag_or_null(std::optional<bool> flag) {
  return flag ? Json(*flag) : Json();
}

Fields stop_fields() {
  const Fields parameter = {{"value", schema::address(), "As it was given."},
                            {"meaning", nullable_text(), "What this parameter is."},
                            {"reading", nullable_text(), "What this value stands for."},
                            {"frame", schema::nullable(frame_schema()), "If it is the address of code."}};
  return {{"code", schema::address(), "Its number."},
          {"name", nullable_text(), "Its name, if etwlens knows the code."},
          {"meaning", nullable_text(), "What that means."},
          {"parameters", schema::array(schema::object(parameter)), "In order."},
          {"tid", nullable_integer(), "The thread that it happened in."},
          {"frame", schema::nullable(frame_schema()), "Where that thread was."},
          {"registers", schema::nullable(schema::map(schema::address())), "The integer registers there."}};
}

Fields dump_processor_fields() {
  return {{"cpu", schema::integer(), "Its number."},
          {"crashed", schema::boolean(), "Whether it raised the bug check."},
          {"idle", nullable_flag(), "Whether it was on its idle thread, and in no DPC."},
          {"deep_idle", nullable_flag(), "Whether it was in a deep idle state."},
          {"has_next_thread", nullable_flag(), "Whether a thread had been chosen for it, and had not started."},
          {"in_dpc", nullable_flag(), "Whether it was running a DPC."},
          {"waiting_on_ipi", nullable_flag(), "Whether it waited for others to answer an interrupt of its own."},
          {"ipi_targets", nullable_integer(), "How many had not answered."},
          {"froze", nullable_flag(), "Whether it obeyed the order to stop for the dump."},
          {"never_woke", schema::boolean(), "Whether it is among those of the finding processors_never_woke."},
          {"last_dpc_ts", nullable_integer(), "Its last DPC among the dump's events."},
          {"last_isr_ts", nullable_integer(), "Its last ISR among them."},
          {"mhz", nullable_integer(), "Its nominal speed."},
          {"pid", nullable_integer(), "The process that it ran."},
          {"tid", nullable_integer(), "The thread that it ran."},
          {"frame", schema::nullable(frame_schema()), "Where it was, if it saved that."}};
}

Fields dump_logger_fields() {
  return {{"id", schema::integer(), "Its number in the kernel."},
          {"name", nullable_text(), "Its name, unless it was recovered."},
          {"source", choice_among(kLoggerSourceNames), "If recovered by scanning, its times are estimates."},
          {"buffer_bytes", schema::integer(), "The size of each buffer."},
          {"buffers", schema::integer(), "Those that held events."},
          {"events", schema::integer(), "Its records."},
          {"first_ts", nullable_integer(), "Its first event."},
          {"last_ts", nullable_integer(), "Its last event."}};
}

class DumpJson {
 public:
  explicit DumpJson(storage::TraceReader& reader) : reader_(reader), report_(reader), dump_(*report_.dump) {}

  Json reply() const {
    const auto& guest = report_.virtual_machine;
    // Without the kernel's drivers, the lack of a sign proves nothing.
    const bool can_tell = guest || (dump_.is_kernel() && !dump_.modules.empty());
    const auto& signature = report_.crash.signature;
    Json whole = {{"kind", name_among(kDumpKindNames, dump_.kind)},
                  {"architecture", dump_architecture_name(dump_.machine)},
                  {"ts", report_.ts},
                  {"time", dump_.time ? Json(dump_.time->to_string()) : Json()},
                  {"uptime_ns", dump_.uptime != 0 ? Json(dump_.uptime) : Json()},
                  {"file_bytes", dump_.file->size()},
                  {"memory_bytes", dump_.memory_bytes},
                  {"findings", findings()},
                  {"exception", dump_.exception ? exception(*dump_.exception) : Json()},
                  {"bugcheck", dump_.bug_check ? bug_check(*dump_.bug_check) : Json()},
                  {"signature", signature ? fault_signature_json(*signature) : Json()},
                  {"processors", processors()},
                  {"virtual_machine", can_tell ? Json(guest.has_value()) : Json()},
                  {"hypervisor", guest ? Json{{"product", guest->product}, {"evidence", guest->evidence}} : Json()},
                  {"loggers", loggers()},
                  {"awaits_symbols", storage::dump_awaits_symbols(reader_)},
                  {"warnings", reader_.info().warnings}};
    add_dump_stack(whole, report_.crash.stack);
    return whole;
  }

 private:
  Json frame(uint64_t address) const { return frame_json(storage::dump_frame(reader_.symbols(), dump_, address)); }

  Json registers(const dump::Registers& values) const {
    constexpr std::array<std::string_view, 8> kNames = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
    if (dump_.machine == dump::Machine::kArm64) {
      return {{"pc", hex_address(values.ip)},
              {"sp", hex_address(values.sp())},
              {"fp", hex_address(values.general[dump::Registers::kBp])}};
    }
    const bool is_x86 = dump_.machine == dump::Machine::kX86;
    const std::string width = is_x86 ? "e" : "r";
    Json named = {{width + "ip", hex_address(values.ip)}};
    for (size_t index = 0; index < (is_x86 ? kNames.size() : values.general.size()); ++index) {
      named[width + (index < kNames.size() ? std::string(kNames[index]) : std::to_string(index))] =
          hex_address(values.general[index]);
    }
    return named;
  }

  Json stop(uint32_t code, const dump::Explanation& explanation, const std::optional<dump::Registers>& values) const {
    Json parameters = Json::array();
    for (const dump::ExplainedParameter& parameter : explanation.parameters) {
      parameters.push_back({{"value", hex_address(parameter.value)},
                            {"meaning", text_or_null(parameter.meaning)},
                            {"reading", text_or_null(parameter.reading)},
                            {"frame", parameter.is_code && parameter.value != 0 ? frame(parameter.value) : Json()}});
    }
    const dump::Thread* const thread = report_.faulted_thread();
    return {{"code", hex_address(code)},
            {"name", text_or_null(explanation.name)},
            {"meaning", text_or_null(explanation.meaning)},
            {"parameters", std::move(parameters)},
            {"tid", thread != nullptr ? Json(thread->tid) : Json()},
            {"frame", values ? frame(values->ip) : Json()},
            {"registers", values ? registers(*values) : Json()}};
  }

  Json exception(const dump::Exception& raised) const {
    Json item = stop(raised.code, dump::explain(raised), raised.registers);
    item["address"] = hex_address(raised.address);
    item["frame"] = frame(raised.address);
    return item;
  }

  Json bug_check(const dump::BugCheck& raised) const {
    Json item = stop(raised.code, dump::explain(raised), raised.registers);
    item["live"] = raised.is_live;
    return item;
  }

  Json processors() const {
    Json items = Json::array();
    for (const auto& [state, thread, last_dpc, last_isr] : report_.processors) {
      items.push_back({{"cpu", state.cpu},
                       {"crashed", state.crashed},
                       {"idle", flag_or_null(state.idle)},
                       {"deep_idle", flag_or_null(state.deep_idle)},
                       {"has_next_thread", flag_or_null(state.has_next_thread)},
                       {"in_dpc", flag_or_null(state.in_dpc)},
                       {"waiting_on_ipi", flag_or_null(state.waits_on_ipi)},
                       {"ipi_targets", integer_or_null(state.ipi_targets)},
                       {"froze", flag_or_null(state.froze)},
                       {"never_woke", report_.stall && std::ranges::binary_search(report_.stall->cpus, state.cpu)},
                       {"last_dpc_ts", integer_or_null(last_dpc)},
                       {"last_isr_ts", integer_or_null(last_isr)},
                       {"mhz", integer_or_null(state.mhz)},
                       {"pid", thread != nullptr ? Json(thread->pid) : Json()},
                       {"tid", thread != nullptr ? Json(thread->tid) : Json()},
                       {"frame", state.registers ? frame(state.registers->ip) : Json()}});
    }
    return items;
  }

  Json loggers() const {
    Json items = Json::array();
    for (const storage::DumpLogger& logger : report_.loggers) {
      items.push_back({{"id", logger.id},
                       {"name", text_or_null(logger.name)},
                       {"source", name_among(kLoggerSourceNames, logger.source)},
                       {"buffer_bytes", logger.buffer_size},
                       {"buffers", logger.buffers},
                       {"events", logger.events},
                       {"first_ts", integer_or_null(logger.first_ts)},
                       {"last_ts", integer_or_null(logger.last_ts)}});
    }
    return items;
  }

  Json findings() const {
    Json items = Json::array();
    for (const storage::Finding& finding : storage::dump_findings(report_)) items.push_back(finding_json(finding));
    return items;
  }

  storage::TraceReader& reader_;
  storage::DumpReport report_;
  const dump::Dump& dump_;
};

}  // namespace

Schema dump_report_schema() {
  const Fields finding = finding_fields("exception, bug_check or processors_never_woke");
  const Fields exception = stop_fields() + Fields{{"address", schema::address(), "The instruction that raised it."}};
  const Fields bug_check = stop_fields() + Fields{{"live", schema::boolean(), "Whether the machine ran on."}};
  const Fields hypervisor = {
      {"product", schema::text(), "Such as Hyper-V."},
      {"evidence", schema::array(schema::text()), "The modules and firmware strings that tell."}};
  const Fields reply = {
      {"kind", choice_among(kDumpKindNames), "All but user are kernel dumps."},
      {"architecture", dump_architecture_schema(), "Of the process or the machine."},
      {"ts", schema::integer(), "When it was taken, on the trace's time line."},
      {"time", nullable_time(), "The same in RFC 3339."},
      {"uptime_ns", nullable_integer(), "How long the machine had run."},
      {"file_bytes", schema::integer(), "The dump's length."},
      {"memory_bytes", schema::integer(), "How much memory it holds."},
      {"findings", schema::array(schema::object(finding)), "The gravest first."},
      {"exception", schema::nullable(schema::object(exception)), "A process's, or the one behind a bug check."},
      {"bugcheck", schema::nullable(schema::object(bug_check)), "A kernel dump's."},
      {"signature", schema::nullable(fault_signature_schema()), "By which /faults groups it, if something failed."},
      {"processors", schema::array(schema::object(dump_processor_fields())), "A kernel dump's. Null is not known."},
      {"virtual_machine", nullable_flag(), "Whether the machine was a guest. Null if the dump cannot tell."},
      {"hypervisor", schema::nullable(schema::object(hypervisor)), "What ran that guest."},
      {"loggers", schema::array(schema::object(dump_logger_fields())), "Whose buffers became the trace's events."},
      {"awaits_symbols", schema::boolean(), "Whether the kernel's PDB would tell more."},
      {"warnings", schema::array(schema::text()), "What is damaged, missing or guessed."},
  };
  return schema::object(reply + dump_stack_fields());
}

Json dump_report_json(storage::TraceReader& reader) {
  return DumpJson(reader).reply();
}

}  // namespace etwlens::api
