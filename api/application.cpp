#include "api/application.h"

#include "api/routes/access.h"
#include "api/routes/jobs.h"
#include "api/routes/status.h"

namespace etwlens::api {

Application::Application(const ApplicationOptions& options)
    : credentials_(options.data_folder, options.fixed_token),
      jobs_(options.job_retention),
      services_{routes_, credentials_, lanes_, jobs_, traffic_, options.upload_folder},
      lanes_(options.lanes) {
  add_page_routes(routes_, options.page);
  add_status_routes(routes_, {options.data_folder, options.capture_status, options.forward_status, lanes_, traffic_});
  add_access_routes(routes_, credentials_);
  add_job_routes(routes_, jobs_);
}

}  // namespace etwlens::api
