#include "tests/support/storage/test_store.h"

#include "decoder/base/text.h"
#include "storage/ingest/trace_writer.h"

namespace etwlens::testing {
namespace {

struct CellText {
  std::string operator()(std::monostate /*null*/) const { return "NULL"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return std::to_string(value); }
  std::string operator()(std::string_view text) const { return std::string(text); }
  std::string operator()(const ByteBuffer& bytes) const { return hex_bytes(bytes); }
};

}  // namespace

std::string TestStore::add(const std::vector<writers::OwnedEvent>& events, const std::string& name) {
  const auto fill = [&events](storage::TraceWriter& writer) {
    for (const Event& event : events) writer.add(event);
    return RecordingOutcome{};
  };
  return store_->add_trace({name, "etl"}, {.start = {134'116'992'000'000'000}, .pointer_size = 8}, fill).id;
}

storage::TraceInfo TestStore::import(Bytes file, const storage::ImportOptions& options) {
  return storage::import_file(*store_, MemorySource(file), options, progress_);
}

std::string TestStore::sql(const std::string& statement, const std::string& trace, const storage::SqlLimits& limits) {
  storage::TraceReader reader = read(trace);
  std::string text;
  for (const std::vector<storage::Cell>& row : storage::run_sql(reader, statement, limits).rows) {
    if (!text.empty()) text += "; ";
    for (const storage::Cell& cell : row) text += (&cell == row.data() ? "" : "|") + std::visit(CellText(), cell);
  }
  return text;
}

}  // namespace etwlens::testing
