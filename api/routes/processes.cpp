#include <nlohmann/json.hpp>

#include "api/routes/dump/threads.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "storage/queries/state_lists.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

Fields state_parameters() {
  return process_parameters() +
         Fields{{"name", schema::text(), "Only those with this text in their name, in any case."},
                {"at", schema::time(), "Only those that existed at this time."}};
}

storage::StateFilter requested_state(const Request& request, const storage::TraceReader& reader) {
  const storage::EventFilter whose = requested_process(request, reader);
  return {whose.pid, whose.process, request.find<std::string>("name").value_or(""),
          requested_time(request, "at", reader.info())};
}

Schema process_schema() {
  return schema::object({{"pid", schema::integer(), "Its Windows id, which may be used again."},
                         {"process_id", schema::integer(), "Names this one lifetime."},
                         {"name", nullable_text(), "Its program's file name."},
                         {"command_line", nullable_text(), "Its command line."},
                         {"parent_pid", nullable_integer(), "The process that started it."},
                         {"start_ts", nullable_integer(), "When it started, if the trace saw that."},
                         {"end_ts", nullable_integer(), "When it exited, if the trace saw that."},
                         {"exit_status", nullable_integer(), "Its exit code."}});
}

Json list_processes(storage::Store& store, const Request& request) {
  const storage::TraceReader reader = read_trace(store, request);
  const auto processes = storage::list_processes(reader.index(), requested_state(request, reader));
  return page_of(request, processes, [](const storage::Process* process) -> Json {
    return {{"pid", process->pid},
            {"process_id", process_id_or_null(process)},
            {"name", text_or_null(process->name)},
            {"command_line", text_or_null(process->command_line)},
            {"parent_pid", integer_or_null(process->parent_pid)},
            {"start_ts", integer_or_null(process->start)},
            {"end_ts", integer_or_null(process->end)},
            {"exit_status", integer_or_null(process->exit_status)}};
  });
}

Schema thread_schema() {
  return schema::object(Fields{{"tid", schema::integer(), "Its Windows id, which may be used again."},
                               {"name", nullable_text(), "The name that its program gave it."},
                               {"pid", schema::integer(), "Its process."},
                               {"process_id", nullable_integer(), "That process's one lifetime."},
                               {"process", nullable_text(), "The process's name."},
                               {"start_ts", nullable_integer(), "When it started, if the trace saw that."},
                               {"end_ts", nullable_integer(), "When it exited, if the trace saw that."}} +
                        DumpThreadFields::fields());
}

Json list_threads(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const auto threads = storage::list_threads(reader.index(), requested_state(request, reader));
  const DumpThreadFields dumped(reader);
  return page_of(request, threads, [&](const storage::Thread* thread) -> Json {
    const storage::Process* const process = reader.index().process_of(*thread);
    Json item = {{"tid", thread->tid},
                 {"name", text_or_null(thread->name)},
                 {"pid", thread->pid},
                 {"process_id", process_id_or_null(process)},
                 {"process", process_name_or_null(process)},
                 {"start_ts", integer_or_null(thread->start)},
                 {"end_ts", integer_or_null(thread->end)}};
    dumped.add(item, *thread);
    return item;
  });
}

Schema module_schema() {
  return schema::object({{"name", nullable_text(), "Its file name."},
                         {"base", schema::address(), "Where it was loaded."},
                         {"size", schema::integer(), "Its size in memory."},
                         {"key", nullable_text(), "Its key in a symbol store. Unmerged files mostly lack it."},
                         {"pdb", nullable_text(), "The name of its PDB."},
                         {"pdb_key", nullable_text(), "That PDB's key in a symbol store."},
                         {"path", nullable_text(), "Its path, as recorded."},
                         {"pid", schema::integer(), "Its process, or 0 for the kernel."},
                         {"process_id", nullable_integer(), "That process's one lifetime; null for the kernel."},
                         {"load_ts", nullable_integer(), "When it was loaded, if the trace saw that."},
                         {"unload_ts", nullable_integer(), "When it was unloaded, if the trace saw that."}});
}

Json list_modules(storage::Store& store, const Request& request) {
  const storage::TraceReader reader = read_trace(store, request);
  const auto modules = storage::list_modules(reader.index(), requested_state(request, reader));
  return page_of(request, modules, [](const storage::Module* module) -> Json {
    return {{"name", text_or_null(module->name)},
            {"base", hex_address(module->base)},
            {"size", module->size},
            {"key", text_or_null(module->key)},
            {"pdb", text_or_null(module->pdb)},
            {"pdb_key", text_or_null(module->pdb_key)},
            {"path", text_or_null(module->path)},
            {"pid", module->pid},
            {"process_id", module->process ? Json(static_cast<int64_t>(*module->process)) : Json()},
            {"load_ts", integer_or_null(module->start)},
            {"unload_ts", integer_or_null(module->end)}};
  });
}

}  // namespace

void add_process_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/processes",
              .summary = "List a trace's processes, one item for each lifetime",
              .parameters = state_parameters(),
              .reply = schema::page(process_schema()),
              .handler = [&store](const Request& request) { return list_processes(store, request); }});
  routes.add({.method = "GET",
              .path = "/traces/{id}/threads",
              .summary = "List a trace's threads, one item for each lifetime",
              .parameters = state_parameters(),
              .reply = schema::page(thread_schema()),
              .handler = [&store](const Request& request) { return list_threads(store, request); }});
  routes.add({.method = "GET",
              .path = "/traces/{id}/modules",
              .summary = "List a trace's modules, one item for each load",
              .parameters = state_parameters(),
              .reply = schema::page(module_schema()),
              .handler = [&store](const Request& request) { return list_modules(store, request); }});
}

}  // namespace etwlens::api
