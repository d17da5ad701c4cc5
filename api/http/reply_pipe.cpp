#include "api/http/reply_pipe.h"

#include <algorithm>
#include <utility>

namespace etwlens::http {
namespace {

constexpr size_t kCapacity = 64 * 1024;

}  // namespace

bool ReplyPipe::write(std::string_view text) {
  do {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return state_ != State::kOpen || buffered_.size() < kCapacity; });
    if (state_ != State::kOpen) return false;
    const std::string_view piece = text.substr(0, kCapacity - buffered_.size());
    buffered_ += piece;
    text.remove_prefix(piece.size());
    serve_reader(std::move(lock));
  } while (!text.empty());
  return true;
}

void ReplyPipe::read(MutableBytes into, Delivery deliver) {
  std::unique_lock lock(mutex_);
  into_ = into;
  deliver_ = std::move(deliver);
  serve_reader(std::move(lock));
}

void ReplyPipe::end(State state) {
  std::unique_lock lock(mutex_);
  if (state_ == State::kOpen) state_ = state;
  changed_.notify_all();
  serve_reader(std::move(lock));
}

void ReplyPipe::serve_reader(std::unique_lock<std::mutex> lock) {
  if (!deliver_ || (buffered_.empty() && state_ == State::kOpen)) return;
  const bool broken = buffered_.empty() && state_ == State::kBroken;
  const size_t size = std::min(buffered_.size(), into_.size());
  std::memcpy(into_.data(), buffered_.data(), size);
  buffered_.erase(0, size);
  const Delivery deliver = std::exchange(deliver_, nullptr);
  changed_.notify_all();
  lock.unlock();
  deliver(broken ? std::nullopt : std::optional(size));
}

}  // namespace etwlens::http
