#pragma once

#include <map>
#include <memory>

#include "api/json.h"
#include "api/routing/schema.h"
#include "decoder/dump/dump.h"
#include "storage/queries/dump/stacks.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::api {

// The fields of a thread that only a dump tells.
class DumpThreadFields {
 public:
  static Fields fields();

  // For a trace that is no dump, they are all null.
  explicit DumpThreadFields(storage::TraceReader& reader);

  void add(Json& item, const storage::Thread& thread) const;

 private:
  storage::TraceReader& reader_;
  std::shared_ptr<const dump::Dump> dump_;
  std::map<uint32_t, dump::Thread> threads_;
  std::unique_ptr<storage::DumpStacks> stacks_;
};

}  // namespace etwlens::api
