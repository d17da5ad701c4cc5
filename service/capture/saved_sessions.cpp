#include "service/capture/saved_sessions.h"

#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/log.h"
#include "decoder/base/error.h"
#include "storage/os/folder.h"

namespace etwlens::capture {
namespace {

using api::Json;

std::vector<SavedSession> read_sessions(const Json& file) {
  std::vector<SavedSession> sessions;
  for (const Json& entry : file.at("sessions")) {
    const Json& end = entry.at("end");
    sessions.push_back({entry.at("id").get<std::string>(), entry.at("request").dump(),
                        end.is_null() ? std::nullopt : FileTime::parse(end.get<std::string>())});
  }
  return sessions;
}

}  // namespace

SavedSessions::SavedSessions(const std::string& data_folder) : file_(data_folder, kSavedSessionsFormat) {
  try {
    file_.read([this](const Json& content) { sessions_ = read_sessions(content); });
  } catch (const Error& error) {
    // A file that merely could not be opened is sound. Going on without it would overwrite it.
    if (error.code() != ErrorCode::kConflict && error.code() != ErrorCode::kUnreadable) throw;
    std::string remedy = error.remedy();
    if (error.code() == ErrorCode::kUnreadable) {
      const std::string aside = file_.path() + ".unreadable";
      os::rename_durably(file_.path(), aside);
      remedy = fmt::format("Start them again by hand. The file is now {}.", aside);
    }
    log::error(fmt::format("The saved sessions do not start. {} {}", error.detail(), remedy));
  }
}

std::vector<SavedSession> SavedSessions::all() const {
  const std::lock_guard lock(mutex_);
  return sessions_;
}

void SavedSessions::add(SavedSession session) {
  const std::lock_guard lock(mutex_);
  std::vector<SavedSession> sessions = sessions_;
  sessions.push_back(std::move(session));
  replace_with(std::move(sessions));
}

void SavedSessions::remove(const std::string& id) {
  const std::lock_guard lock(mutex_);
  std::vector<SavedSession> sessions = sessions_;
  if (std::erase_if(sessions, [&id](const SavedSession& session) { return session.id == id; }) > 0) {
    replace_with(std::move(sessions));
  }
}

void SavedSessions::replace_with(std::vector<SavedSession> sessions) {
  Json entries = Json::array();
  for (const SavedSession& session : sessions) {
    entries.push_back({{"id", session.id},
                       {"request", Json::parse(session.request)},
                       {"end", session.end ? Json(session.end->to_string()) : Json()}});
  }
  if (sessions.empty()) {
    file_.remove();
  } else {
    file_.write({{"sessions", std::move(entries)}});
  }
  sessions_ = std::move(sessions);
}

}  // namespace etwlens::capture
