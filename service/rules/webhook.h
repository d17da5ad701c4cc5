#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/http/message.h"
#include "api/rule_control.h"

namespace etwlens::rules {

// Both parts may be secrets, so they appear in no message.
struct Webhook {
  std::string url;
  http::Headers headers;
};

using Webhooks = std::map<std::string, Webhook>;

std::vector<std::string> names_of(const Webhooks& webhooks);
// Throws kInvalidArgument if there is none of that name.
const Webhook& find_webhook(const Webhooks& webhooks, const std::string& name);

// Throws unless the server answers with a 2xx status.
void post_firing(const Webhook& webhook, const api::Firing& firing, Progress& progress);

}  // namespace etwlens::rules
