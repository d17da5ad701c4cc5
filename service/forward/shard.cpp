#include "service/forward/shard.h"

#include <algorithm>
#include <chrono>
#include <utility>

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

constexpr std::string_view kExceptionStart = "Code: ";
constexpr std::string_view kUnknownSetting = "Code: 115";
// A server may buffer inserts, and a user's profile may have it answer before it has stored them.
constexpr std::string_view kWaitForStorage = "wait_for_async_insert=1&";

struct ShardReply {
  int status = 0;
  std::string text;  // its start

  // ClickHouse says nothing to an insert that worked. It may begin a 200 before it fails, and so may a proxy.
  bool is_success() const { return status == kStatusOk && text.empty(); }
};

ShardReply post_rows(const Settings& settings, std::string_view options, const Table& table, Bytes rows,
                     const Progress& progress) {
  const std::string& shard = shard_of_host(settings);
  const MemorySource body(rows);
  http::ClientRequest request{
      .method = "POST",
      .url = fmt::format("{}{}?{}query=INSERT INTO etwlens.{}_local ({}, {}) FORMAT RowBinary", shard,
                         shard.ends_with('/') ? "" : "/", options, table.name, Rows::kFirstColumns, table.columns),
      .body = &body,
      .timeout = kShardPatience,
      .progress = &progress};
  if (!settings.user.empty() || !settings.password.empty()) {
    request.headers.set("X-ClickHouse-User", settings.user.empty() ? "default" : settings.user);
    request.headers.set("X-ClickHouse-Key", settings.password);
  }

  std::string text;
  const http::ResponseHead head = http::send(request, [&text](const http::ResponseHead&) {
    return [&text](Bytes piece) { text += as_text(piece).substr(0, kMaxReplyBytes - text.size()); };
  });
  const std::optional<std::string_view> code = head.headers.get("X-ClickHouse-Exception-Code");
  if (code && text.empty()) text = fmt::format("{}{}", kExceptionStart, *code);
  return {head.status, std::move(text)};
}

// The start of the exception's line, which may follow a marker, or else of the first. A server that is not ClickHouse
// might echo the request's headers.
std::string quote_reply(std::string reply, const std::string& password) {
  const std::string_view mask = "***";
  for (size_t at = 0; !password.empty() && (at = reply.find(password, at)) != std::string::npos; at += mask.size()) {
    reply.replace(at, password.size(), mask);
  }
  std::string_view text = trim(reply);
  if (const size_t start = text.find(kExceptionStart); start != std::string_view::npos) text.remove_prefix(start);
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

void Shard::insert(const Table& table, const Rows& rows, const Progress& progress) {
  std::optional<bool> has_async_inserts = std::exchange(has_async_inserts_, std::nullopt);
  // An older server refuses the setting. It is asked without rows, as its refusal of many might be cut off.
  if (!has_async_inserts.has_value()) {
    has_async_inserts = !post_rows(settings_, kWaitForStorage, table, {}, progress).text.starts_with(kUnknownSetting);
  }
  const ShardReply reply =
      post_rows(settings_, *has_async_inserts ? kWaitForStorage : "", table, rows.bytes(), progress);
  if (!reply.is_success()) {
    throw Error(ErrorCode::kConflict,
                fmt::format("{} did not store the {}. It answered {}: {}", shard_of_host(settings_), table.name,
                            reply.status, quote_reply(reply.text, settings_.password)),
                "Check forward.user and forward.password, and that fleet/schema.sql has been run on that server.");
  }
  has_async_inserts_ = has_async_inserts;
}

}  // namespace etwlens::forward
