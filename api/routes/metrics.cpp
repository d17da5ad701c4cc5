#include "api/routes/metrics.h"

#include <functional>
#include <map>
#include <string_view>

#include <fmt/core.h>

namespace etwlens::api {
namespace {

double metric_seconds(Nanos span) {
  return static_cast<double>(span) / kNanosPerSecond;
}

// A source may be named after a user's provider.
std::string metric_label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char letter : value) {
    if (letter == '"' || letter == '\\' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

class Metrics {
 public:
  // Counters are those whose names end in _total.
  Metrics& family(std::string_view name, std::string_view help) {
    return family(name, help, name.ends_with("_total") ? "counter" : "gauge");
  }

  Metrics& family(std::string_view name, std::string_view help, std::string_view type) {
    name_ = name;
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    return *this;
  }

  template <typename Number>
  Metrics& sample(Number value, const std::string& labels = "", std::string_view suffix = "") {
    text_ += fmt::format("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : fmt::format("{{{}}}", labels), value);
    return *this;
  }

  const std::string& text() const { return text_; }

 private:
  std::string_view name_;
  std::string text_;
};

void add_capture_metrics(Metrics& metrics, const CaptureStatus& capture) {
  metrics.family("etwlens_lost_events_total", "Live events lost.")
      .sample(capture.lost.kernel, metric_label("stage", "kernel"))
      .sample(capture.lost.queue, metric_label("stage", "queue"))
      .sample(capture.lost.store, metric_label("stage", "store"));
  metrics.family("etwlens_lost_buffers_total", "Whole buffers lost by ETW.").sample(capture.lost.kernel_buffers);
  metrics.family("etwlens_source_available", "Whether a source can be recorded.");
  for (const auto& [name, obstacle] : capture.sources) metrics.sample(obstacle ? 0 : 1, metric_label("source", name));

  const auto label = [](const SessionInfo& session) { return metric_label("session", session.id); };
  metrics.family("etwlens_session_recording", "Whether a session is recording, or else restarting.");
  for (const SessionInfo& session : capture.sessions) metrics.sample(session.problem ? 0 : 1, label(session));
  metrics.family("etwlens_session_queue_bytes", "Events that wait in a session's queue to be stored.");
  for (const SessionInfo& session : capture.sessions) metrics.sample(session.queued_bytes, label(session));
  metrics.family("etwlens_session_events_total", "Events that a session has received from a source.");
  for (const SessionInfo& session : capture.sessions) {
    for (const auto& [name, events] : session.sources) {
      metrics.sample(events, fmt::format("{},{}", label(session), metric_label("source", name)));
    }
  }
}

void add_forward_metrics(Metrics& metrics, const ForwardStatus& status) {
  if (status.shard.empty()) return;
  const auto add = [&](std::string_view name, std::string_view help, const auto& value_of) {
    metrics.family(name, help);
    for (const ForwardedTable& table : status.tables) {
      metrics.sample(std::invoke(value_of, table), metric_label("table", table.name));
    }
  };
  metrics.family("etwlens_forward_up", "Whether forwarding works.").sample(status.is_failing() ? 0 : 1);
  add("etwlens_forward_rows_total", "Rows that the shard has stored.", &ForwardedTable::sent);
  add("etwlens_forward_expired_total", "What expired or was deleted in the backlog.", &ForwardedTable::expired);
  add("etwlens_forward_failures_total", "Attempts that failed.", &ForwardedTable::failures);
  add("etwlens_forward_backlog", "The events, firings or traces that wait to be read.", &ForwardedTable::backlog);
  add("etwlens_forward_lag_seconds", "For how long there has been a backlog.",
      [](const ForwardedTable& table) { return metric_seconds(table.lag); });
}

void add_call_metrics(Metrics& metrics, const Traffic::Tallies& tallies) {
  std::map<std::string, Traffic::Tally> by_route;
  metrics.family("etwlens_calls_total", "Calls answered. The route is empty if none was reached.");
  for (const auto& [key, tally] : tallies) {
    metrics.sample(tally.calls, fmt::format(R"({},status="{}")", metric_label("route", key.first), key.second));
    by_route[key.first] += tally;
  }
  metrics.family("etwlens_call_duration_seconds", "How long calls took.", "histogram");
  for (const auto& [route, tally] : by_route) {
    const std::string label = metric_label("route", route);
    for (size_t bound = 0; bound < Traffic::kBounds.size(); ++bound) {
      metrics.sample(tally.within[bound], fmt::format(R"({},le="{}")", label, metric_seconds(Traffic::kBounds[bound])),
                     "_bucket");
    }
    metrics.sample(tally.calls, fmt::format(R"({},le="+Inf")", label), "_bucket")
        .sample(metric_seconds(tally.time), label, "_sum")
        .sample(tally.calls, label, "_count");
  }
}

}  // namespace

std::string metrics_text(const ServiceFigures& figures) {
  Metrics metrics;
  metrics.family("etwlens_build_info", "The version.").sample(1, metric_label("version", ETWLENS_VERSION));
  metrics.family("etwlens_uptime_seconds", "Time since the start.").sample(metric_seconds(figures.uptime));
  metrics.family("process_cpu_seconds_total", "Processor time used.").sample(metric_seconds(figures.usage.cpu_time));
  metrics.family("process_resident_memory_bytes", "Resident memory.").sample(figures.usage.memory_bytes);
  metrics.family("etwlens_data_bytes", "The size of the data folder.").sample(figures.disk_bytes);
  metrics.family("etwlens_disk_free_bytes", "Free space on its disk.").sample(figures.disk_free_bytes);
  metrics.family("etwlens_active_calls", "Calls that are running or waiting.").sample(figures.active_calls);
  metrics.family("etwlens_open_streams", "Event streams that are open.").sample(figures.streams);
  add_capture_metrics(metrics, figures.capture);
  add_forward_metrics(metrics, figures.forwarding);
  add_call_metrics(metrics, figures.tallies);
  return metrics.text();
}

}  // namespace etwlens::api
