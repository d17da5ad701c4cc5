#include "service/cli/commands.h"

#include "service/cli/bundle.h"
#include "service/cli/heap.h"
#include "service/cli/ipt.h"

namespace etwlens::cli {

Command root_command() {
  return {.name = "etwlens",
          .summary = "Keeps Windows event traces in SQLite and answers questions about them over HTTP.",
          .examples = {"etwlens serve --demo", "etwlens import trace.etl",
                       "etwlens query latest \"SELECT name, count(*) FROM events GROUP BY 1\"", "etwlens open"},
          .subcommands = {
              serve_command(),
              service_command(),
              config_command(),
              doctor_command(),
              doctor_subject_command(),
              import_command(),
              bundle_command(),
              query_command(),
              api_command(),
              open_command(),
              token_command(),
              ipt_command(),
              heap_command(),
          }};
}

}  // namespace etwlens::cli
