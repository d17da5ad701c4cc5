#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "tests/support/service/fake_machine.h"
#include "tests/support/service/fake_session.h"

namespace etwlens::testing {

// ETW as strict as its documentation allows, at the level of the calls. Any thread may call.
class FakeEtw final : public etw::EtwApi {
 public:
  static constexpr size_t kSystemLoggers = 6;
  static constexpr uint32_t kDefaultInterval = 10'000;
  static constexpr uint32_t kShortestInterval = 1221;
  static constexpr uint32_t kCacheMisses = 10;  // profile sources
  static constexpr uint32_t kTotalCycles = 19;

  // Set these while no session runs.
  bool has_wine_stubs = false;
  bool writes_own_records = true;  // masks, and the end of a rundown
  bool runs_down_on_request = true;
  std::function<bool(uint64_t option)> accepts_ipt_option = [](uint64_t) { return true; };
  std::vector<writers::OwnedEvent> running;          // the processes, threads and images of a rundown
  std::vector<writers::OwnedEvent> provider_states;  // what capture state brings, by provider and pid
  std::vector<capture::NamedProvider> registered;

  FakeEtw(FakeMachine& machine, Misuses& misuses) : machine_(machine), misuses_(misuses) {}
  FakeEtw(const FakeEtw&) = delete;
  FakeEtw& operator=(const FakeEtw&) = delete;
  ~FakeEtw() override;

  // Into the buffers of each session that asked for it, with its stack where that was asked for too.
  void write(const writers::OwnedEvent& event, const std::vector<uint64_t>& frames = {});
  // Past the filters, waiting for room: for the events of a file.
  void play(const Event& event);
  // Past the buffers too, to the consumers' callbacks on this thread: for benchmarks. It does not allocate.
  void deliver_now(const Event& event);
  // Returns when the consumers have had all that was written.
  void flush();
  // While stalled, consumers get nothing and the buffers fill.
  void set_stalled(bool stalled);
  void lose(uint32_t events, uint32_t buffers);

  // TDH will answer with what an EventInfo or EventMapInfo record holds.
  void add_schema(const Event& record);
  // The next call of that name, as calls() gives it, fails with a Win32 error or an NTSTATUS.
  void fail_next(const std::string& call, uint32_t code);
  void start_foreign(const std::string& name, bool is_system = true, const Guid& guid = {});
  void stop_from_outside(const std::string& name);
  // Consumers end, as their process has.
  void note_crash();

  std::vector<std::string> session_names();
  // A copy of the running session whose name ends so.
  FakeSession session(std::string_view name_end);
  uint32_t interval(uint32_t source = etw::ProfileInterval::kTimer);
  std::vector<uint32_t> sampled_sources();
  // Since it was last asked, less queries: "Start", "Open", "Process", "Set 4", "System 23", "Enable", "CaptureState",
  // "Disable", "Stop", "Close" and "Tdh".
  std::vector<std::string> calls();

  etw::Status start_trace(etw::TraceHandle& session, const std::u16string& name, MutableBytes block) override;
  etw::Status control_trace(const std::u16string& name, MutableBytes block, etw::Control control) override;
  etw::Status set_information(etw::TraceHandle session, etw::InfoClass what, Bytes data) override;
  etw::Status query_information(etw::TraceHandle session, etw::InfoClass what, MutableBytes data,
                                uint32_t& size) override;
  etw::NtStatus set_system_information(uint32_t system_class, Bytes data) override;
  etw::Status enable_trace(etw::TraceHandle session, const etw::EnableRequest& request) override;
  etw::Status open_trace(etw::TraceHandle& consumer, const etw::ConsumerRequest& request) override;
  etw::Status process_trace(etw::TraceHandle consumer) override;
  etw::Status close_trace(etw::TraceHandle consumer) override;
  etw::Status event_information(const etw::EventRecord& record, MutableBytes into, uint32_t& size) override;
  etw::Status event_map_information(const etw::EventRecord& record, const std::u16string& map, MutableBytes into,
                                    uint32_t& size) override;
  etw::Status enumerate_providers(MutableBytes into, uint32_t& size) override;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Consumer {
    std::string logger;
    etw::RecordHandler* handler = nullptr;
    std::shared_ptr<FakeSession> session;  // while process_trace runs
    bool was_processed = false;
    bool is_closed = false;
    bool is_busy = false;
    std::mutex delivering;
    RecordPlayer player;
  };

  // These need the mutex.
  std::optional<uint32_t> note_call(const std::string& call);
  std::shared_ptr<FakeSession> find(const std::string& name) const;
  FakeSession* find_own(etw::TraceHandle handle);
  etw::Status add_session(FakeSession session);
  void stop(FakeSession& session);
  etw::Status check_start_block(const std::u16string& name, Bytes block);
  void read_heap_extensions(Bytes block, FakeSession& session);
  etw::Status set_masks(FakeSession& session, Bytes data);
  etw::Status set_machine_wide(etw::InfoClass what, Bytes data);
  void change_masks(FakeSession& session, const capture::GroupMasks& masks);
  void run_down(FakeSession& session, const capture::GroupMasks& masks, bool is_end);
  etw::Status run_down_on_request(FakeSession& session, const etw::EnableRequest& request);
  std::optional<FakeSession::Provider> read_provider(const etw::EnableRequest& request);
  void consume(Consumer& consumer, Lock& lock);
  static void deliver(Consumer& consumer, const std::vector<writers::OwnedEvent>& events, Lock& lock);
  etw::Status answer(const ByteBuffer* reply, MutableBytes into, uint32_t& size);

  FakeMachine& machine_;
  Misuses& misuses_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::mt19937 random_{1};
  bool stalled_ = false;
  std::map<etw::TraceHandle, std::shared_ptr<FakeSession>> sessions_;
  std::map<etw::TraceHandle, std::shared_ptr<Consumer>> consumers_;
  etw::TraceHandle last_consumer_ = 1000;
  std::map<uint32_t, uint32_t> intervals_ = {{0, kDefaultInterval}, {kCacheMisses, 65'536}, {kTotalCycles, 65'536}};
  std::vector<uint32_t> sampled_sources_;
  std::map<std::pair<Guid, std::string>, ByteBuffer> schemas_;  // by a type's numbers, or a map's name
  std::multimap<std::string, uint32_t> failures_;
  std::vector<std::string> calls_;
};

}  // namespace etwlens::testing
