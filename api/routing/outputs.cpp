#include "api/routing/outputs.h"

#include <fmt/core.h>

#include "api/jobs/jobs.h"
#include "api/security/guard.h"

namespace etwlens::api {
namespace {

constexpr size_t kPieceBytes = 64 << 10;

}  // namespace

void StreamingOutput::write(std::string_view text) {
  response_.body += text;
  if (response_.body.size() >= kPieceBytes) flush();
}

bool StreamingOutput::finish() {
  if (!stream_) return false;
  if (!response_.body.empty()) flush();
  stream_->finish();
  return true;
}

void StreamingOutput::flush() {
  progress_.check();
  if (!stream_) {
    add_security_headers(response_.headers);
    stream_ = exchange_.reply_stream(response_.status, response_.headers);
  }
  stream_->write(response_.body);
  response_.body.clear();
}

void CollectingOutput::write(std::string_view text) {
  progress_.check();
  if (body_.size() + text.size() > Jobs::kMaxStreamedResultBytes) {
    throw Error(
        ErrorCode::kTooLarge,
        fmt::format("The result is larger than the {} MB that a job keeps.", Jobs::kMaxStreamedResultBytes >> 20),
        "Send the request without \"Prefer: respond-async\", and the result is streamed.");
  }
  body_ += text;
}

}  // namespace etwlens::api
