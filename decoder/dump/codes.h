#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/dump/dump.h"

// What exception and bug check codes mean.
namespace etwlens::dump {

struct ExplainedParameter {
  uint64_t value = 0;
  std::string meaning;   // "The IRQL"; empty if reserved or unknown
  std::string reading;   // what this value stands for, if it is one of a few: "write"
  bool is_code = false;  // the address of an instruction, a routine or an image
};

// The texts are empty for a code that is not known.
struct Explanation {
  std::string name;     // "DPC_WATCHDOG_VIOLATION"
  std::string meaning;  // a sentence
  std::vector<ExplainedParameter> parameters;
};

Explanation explain(const Exception& exception);
Explanation explain(const BugCheck& bug_check);

// "STATUS_ACCESS_VIOLATION", or empty.
std::string exception_name(uint32_t code);
// A dump taken on request or at a breakpoint has an exception, though nothing failed.
bool is_fault(const Exception& exception);

bool is_live_dump_code(uint32_t code);
// Whether a processor failed to make progress, or to answer another.
bool is_watchdog_code(uint32_t code);

// Where a bug check whose first parameters are an exception's code and address keeps the rest. Zero is nowhere.
struct ExceptionPlaces {
  uint64_t record = 0;
  uint64_t context = 0;
  std::vector<uint64_t> parameters;
};
std::optional<ExceptionPlaces> exception_places(const BugCheck& bug_check);

}  // namespace etwlens::dump
