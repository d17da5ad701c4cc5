#pragma once

#include <functional>
#include <string>

#include "decoder/base/bytes.h"
#include "decoder/base/progress.h"

namespace etwlens::storage {

// The way to symbol servers. Any thread may call.
class Downloader {
 public:
  virtual ~Downloader() = default;

  // Passes the whole file to `sink`, or returns false if the server has none. Throws what the sink or the Progress
  // throws, and Error with these codes: kNotFound if the server cannot be reached, kDeadline if it is silent,
  // kBusy if it fails or its reply is cut off, and kForbidden if asking again would not help.
  virtual bool download(const std::string& url, const std::function<void(Bytes)>& sink, const Progress& progress) = 0;
};

}  // namespace etwlens::storage
