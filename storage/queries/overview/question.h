#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/trace/trace_reader.h"

namespace etwlens::dump {
struct Dump;
}

namespace etwlens::storage {

// The gravest first.
enum class Severity : uint8_t {
  kFault,    // something went wrong: a crash, a deadlock, a leak
  kWarning,  // probably part of a problem
  kNote,     // what stands out in a healthy machine too
};

struct Finding {
  Severity severity = Severity::kNote;
  std::string kind;   // for programs, such as "long_dpc"
  std::string text;   // one sentence, with its figures in units that people read
  TimeRange range;    // when, if it is about part of the trace
  std::string route;  // the evidence, below /api/v1 and with its query, if the question's own route is not it
};

// Something that users ask of a trace, and which events answer it.
struct Question {
  std::string_view name;    // "cpu_samples"
  std::string_view text;    // "Where does processor time go?"
  std::string_view route;   // below the trace: "cpu/top"
  std::string_view source;  // that a session must turn on: "cpu"
  bool (*is_evidence)(const TypeInfo& type) = nullptr;
  // The few most notable, from at most one pass over the evidence. May be null.
  std::vector<Finding> (*find)(TraceReader& reader, TimeRange range) = nullptr;
  // Whether a dump answers it without any events. The dump's own question then has its findings. May be null.
  bool (*is_in_dump)(const dump::Dump& dump) = nullptr;
};

// In the order in which an overview lists them.
std::vector<const Question*> questions();

// Whether the trace holds any of the question's evidence, at any time.
bool can_answer(const TraceIndex& index, const Question& question);

}  // namespace etwlens::storage
