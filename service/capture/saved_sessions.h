#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/time.h"

namespace etwlens::capture {

struct SavedSession {
  std::string id;
  std::string request;  // api::SessionRequest::json
  std::optional<FileTime> end;
};

// The sessions that start again with the service, in a file of the data folder. Any thread may call.
class SavedSessions {
 public:
  // A file that cannot be read is logged and set aside.
  explicit SavedSessions(const std::string& data_folder);

  std::vector<SavedSession> all() const;
  void add(SavedSession session);
  void remove(const std::string& id);

 private:
  void replace_with(std::vector<SavedSession> sessions);

  const std::string path_;
  mutable std::mutex mutex_;
  std::vector<SavedSession> sessions_;
};

}  // namespace etwlens::capture
