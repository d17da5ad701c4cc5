#pragma once

#include <vector>

#include "decoder/base/time.h"
#include "decoder/io/payload_layout.h"

// Requests to disks, files and the registry, and hard faults. Each is something done to a path that takes time.
namespace etwlens::io {

// Anything longer has a damaged time stamp.
constexpr Nanos kLongestOperation = 86'400 * kNanosPerSecond;

enum class Source : uint8_t { kDisk, kFile, kHardFault, kRegistry };

constexpr bool has_status(Source source) {
  return source == Source::kFile || source == Source::kRegistry;
}

enum class Effect : uint8_t {
  kRead,
  kWrite,
  kOpen,
  kControl,  // whatever a driver makes of it, which may be to wait
  kWatch,    // lasts until something changes, so its duration is no latency
  kOther,
};

struct Action {
  Source source;
  uint8_t opcode;
  std::string_view name;
  Effect effect;
};

// Null for any other event.
const Action* action_of(const EventType& type);
// Their names, each once.
std::vector<std::string_view> actions_of(Source source);
// A file operation's event is written at its start, and this one at its end.
bool is_file_completion(const EventType& type);

struct Operation {
  const Action* action = nullptr;  // null for a completion
  Nanos start = 0;
  std::optional<Nanos> duration;
  uint32_t bytes = 0;
  std::optional<int64_t> offset;
  std::optional<uint32_t> disk;
  std::optional<uint32_t> status;
  uint64_t irp = 0;          // the request, which ties a completion to its start
  uint64_t object = 0;       // the file's key or the registry key's block
  uint64_t file_object = 0;  // one opening of the file
  std::string path;          // of a file being opened, or of a key relative to `object`
  std::string value;         // a registry value's name

  bool has_failed() const;
  // Takes in the completion of a file operation.
  void complete(const Operation& completion);
};

// Reads the events of one type that has an action_of() or is_file_completion().
class OperationReader {
 public:
  explicit OperationReader(const EventType& type);

  // Nothing if it is cut short or of an unknown version, or if its times are absurd.
  std::optional<Operation> read(Bytes payload, Nanos ts, const Clock& clock) const;

 private:
  std::optional<Nanos> duration(Bytes payload, Nanos ts, const Clock& clock) const;

  const Action* action_;
  PayloadLayout layout_;
  FieldPlace began_ = layout_.place("InitialTime");
  FieldPlace disk_ = layout_.place("DiskNumber");
  FieldPlace irp_ = layout_.place("IrpPtr");
  FieldPlace file_object_ = layout_.place("FileObject");
  FieldPlace value_ = layout_.place("ValueName");
  FieldPlace elapsed_;
  FieldPlace bytes_;
  FieldPlace offset_;
  FieldPlace status_;
  FieldPlace object_;
  FieldPlace path_;
};

}  // namespace etwlens::io
