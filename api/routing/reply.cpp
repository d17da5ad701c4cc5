#include "api/routing/reply.h"

#include <nlohmann/json.hpp>

#include "api/json_text.h"
#include "api/routing/target.h"

namespace etwlens::api {

Reply::Reply(const Json& json) : Reply(content(kJsonType, json_text(json) + '\n')) {}

Reply Reply::content(std::string_view content_type, std::string body) {
  Reply reply;
  reply.headers.set("Content-Type", std::string(content_type));
  reply.body = std::move(body);
  return reply;
}

Reply Reply::stream(std::string_view content_type, Producer producer) {
  Reply reply = content(content_type, {});
  reply.producer = std::move(producer);
  return reply;
}

Reply Reply::download_as(std::string_view file_name) && {
  const std::string escaped = percent_encode(file_name);
  headers.set("Content-Disposition", "attachment; filename=\"" + escaped + "\"; filename*=UTF-8''" + escaped);
  return std::move(*this);
}

}  // namespace etwlens::api
