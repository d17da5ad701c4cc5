#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/time.h"
#include "service/base/state_file.h"

namespace etwlens::capture {

constexpr StateFormat kSavedSessionsFormat{"sessions.json", 1};

struct SavedSession {
  std::string id;
  std::string request;  // api::SessionRequest::json
  std::optional<FileTime> end;
};

// The sessions that start again with the service, in a file of the data folder. Any thread may call.
class SavedSessions {
 public:
  // A damaged file is logged and set aside. One from a newer etwlens is logged and stays, and add() then throws.
  explicit SavedSessions(const std::string& data_folder);

  std::vector<SavedSession> all() const;
  void add(SavedSession session);
  void remove(const std::string& id);

 private:
  void replace_with(std::vector<SavedSession> sessions);

  const StateFile file_;
  mutable std::mutex mutex_;
  std::vector<SavedSession> sessions_;
};

}  // namespace etwlens::capture
