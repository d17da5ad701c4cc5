#include "service/rules/webhook.h"

#include <fmt/core.h>

#include "api/http/client.h"
#include "api/routes/rules/routes.h"
#include "api/routing/spelling.h"
#include "storage/os/host.h"

namespace etwlens::rules {
namespace {

constexpr Nanos kWebhookPatience = 10 * kNanosPerSecond;
constexpr const char* kWebhookRemedy = "Check the server, and the webhook in the configuration.";

int status_of_post(const http::ClientRequest& request) {
  try {
    return http::send(request, [](const http::ResponseHead&) -> http::BodySink { return [](Bytes) {}; }).status;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    // The client's own words name the address.
    throw Error(error.code(),
                error.code() == ErrorCode::kDeadline ? "The webhook's server did not answer in time."
                                                     : "The webhook's server cannot be reached, or is not trusted.",
                kWebhookRemedy);
  }
}

}  // namespace

std::vector<std::string> names_of(const Webhooks& webhooks) {
  std::vector<std::string> names;
  names.reserve(webhooks.size());
  for (const auto& [name, webhook] : webhooks) names.push_back(name);
  return names;
}

const Webhook& find_webhook(const Webhooks& webhooks, const std::string& name) {
  if (const auto found = webhooks.find(name); found != webhooks.end()) return found->second;
  // What looks like an address may be a secret one.
  const std::string shown = name.find('/') == std::string::npos ? api::in_quotes(name) : "by that name";
  throw Error(ErrorCode::kInvalidArgument, fmt::format("The configuration has no webhook {}.", shown),
              "A rule names a webhook, and cannot give an address. Add one under `webhooks` in config.json.");
}

void post_firing(const Webhook& webhook, const api::Firing& firing, Progress& progress) {
  const std::string body = api::webhook_body(firing, os::host_name());
  const MemorySource source(as_bytes(body));
  http::ClientRequest request{
      .method = "POST", .url = webhook.url, .headers = webhook.headers, .body = &source, .progress = &progress};
  request.headers.set("Content-Type", std::string(api::kJsonType));
  const Progress::Deadline deadline(progress, kWebhookPatience);
  if (const int status = status_of_post(request); status / 100 != 2) {
    throw Error(ErrorCode::kConflict, fmt::format("The webhook's server answered with the status {}.", status),
                kWebhookRemedy);
  }
}

}  // namespace etwlens::rules
