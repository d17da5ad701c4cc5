#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "api/routing/arguments.h"
#include "api/routing/target.h"
#include "api/security/scope.h"
#include "decoder/base/progress.h"
#include "decoder/base/time.h"
#include "storage/os/file.h"

namespace etwlens::api {

// One call, checked and ready for its handler. It lives until the reply, a streamed one too, is complete.
class Request : public Arguments {
 public:
  // What a call has looked up that would move under the later pages of its list.
  struct Pins {
    std::string trace;         // the id behind a name such as `latest`
    std::optional<Nanos> end;  // of that trace, which may be recording
    std::any kept;             // what one page of an export leaves for the next
  };

  struct Context {
    std::string route;  // "GET /api/v1/traces/{id}"
    NamedTexts path_values;
    Scope caller = Scope::kOpen;
    std::string host;           // as the client knows us
    std::string last_event_id;  // the header with which a client resumes a stream
    std::shared_ptr<Progress> progress;
    std::shared_ptr<os::TempFile> upload;
    std::shared_ptr<Pins> pins = std::make_shared<Pins>();  // shared by the pages of an export
  };

  Request(Arguments arguments, Context context) : Arguments(std::move(arguments)), context_(std::move(context)) {}

  // What stood for {name} in the route's path.
  const std::string& path(std::string_view name) const;
  // Cancelled when the client leaves, its job is deleted or the service stops.
  Progress& progress() const { return *context_.progress; }
  // The body of a Body::file() route: open it with os::InputFile(upload().path()). It lies in the data folder.
  os::TempFile& upload() const { return *context_.upload; }
  const Context& context() const { return context_; }

 private:
  Context context_;
};

}  // namespace etwlens::api
