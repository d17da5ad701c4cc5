#include "service/forward/shard.h"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>
#include <zlib.h>

#include "api/http/client.h"
#include "api/printable.h"
#include "decoder/base/text.h"

namespace etwlens::forward {
namespace {

constexpr std::chrono::seconds kShardPatience(30);
constexpr size_t kMaxReplyBytes = 4096;
constexpr size_t kMaxQuotedBytes = 300;
constexpr int kStatusOk = 200;

// The start of its first line. A server that is not ClickHouse might echo the request's headers.
std::string quote_reply(std::string reply, const std::string& password) {
  const std::string_view mask = "***";
  for (size_t at = 0; !password.empty() && (at = reply.find(password, at)) != std::string::npos; at += mask.size()) {
    reply.replace(at, password.size(), mask);
  }
  const std::string_view text = trim(reply);
  return api::printable(text.substr(0, std::min(text.find_first_of("\r\n"), kMaxQuotedBytes)));
}

}  // namespace

void check_shard_address(std::string_view address, std::string_view setting) {
  if (address.find_first_of("@?#") != std::string_view::npos) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The setting {} has credentials or a query in it.", setting),
                R"(Give only the server's address, and put credentials in "user" and "password".)");
  }
  const size_t scheme = address.starts_with("https://") || address.starts_with("http://") ? address.find("//") + 2 : 0;
  if (scheme == 0 || scheme == address.size() || address[scheme] == '/' || address[scheme] == ':' ||
      address.find(' ') != std::string_view::npos) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The setting {} is not a web address.", setting),
                "Give that of ClickHouse's HTTP interface, such as https://HOST:8443 or http://HOST:8123.");
  }
}

const std::string& shard_of_host(const Settings& settings) {
  const Bytes host = as_bytes(settings.host);
  return settings.shards.at(crc32_z(0, host.data(), host.size()) % settings.shards.size());
}

void insert_rows(const Settings& settings, const Table& table, const Rows& rows, const Progress& progress) {
  const std::string& shard = shard_of_host(settings);
  const MemorySource body(rows.bytes());
  http::ClientRequest request{
      .method = "POST",
      .url = fmt::format("{}{}?query=INSERT INTO etwlens.{}_local ({}, {}) FORMAT RowBinary", shard,
                         shard.ends_with('/') ? "" : "/", table.name, Rows::kFirstColumns, table.columns),
      .body = &body,
      .timeout = kShardPatience,
      .progress = &progress};
  if (!settings.user.empty() || !settings.password.empty()) {
    request.headers.set("X-ClickHouse-User", settings.user.empty() ? "default" : settings.user);
    request.headers.set("X-ClickHouse-Key", settings.password);
  }
  std::string reply;
  const http::ResponseHead head = http::send(request, [&reply](const http::ResponseHead&) {
    return [&reply](Bytes piece) { reply += as_text(piece).substr(0, kMaxReplyBytes - reply.size()); };
  });
  // ClickHouse says nothing to an insert that worked. It may begin a 200 before it fails, and so may a proxy.
  if (head.status == kStatusOk && reply.empty()) return;
  throw Error(ErrorCode::kConflict,
              fmt::format("{} did not store the {}. It answered {}: {}", shard, table.name, head.status,
                          quote_reply(reply, settings.password)),
              "Check forward.user and forward.password, and that fleet/schema.sql has been run on that server.");
}

}  // namespace etwlens::forward
