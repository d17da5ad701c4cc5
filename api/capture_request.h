#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/routing/arguments.h"
#include "api/routing/schema.h"

namespace etwlens::api {

// What a user asks to record. Its form has been checked; its names are looked up when the service makes a plan of it.
// What is left out comes from the profile, or else from the sources' defaults.
struct CaptureRequest {
  struct Ipt {
    std::optional<uint32_t> buffer_kb;
    std::optional<std::string> code_mode;  // "user", "kernel" or "both"
    std::vector<std::string> triggers;     // WPR's names, or hook ids
    std::vector<uint32_t> pids;
    std::optional<uint64_t> option;
  };
  struct Cpu {
    std::optional<uint32_t> rate;  // samples a second on each processor
    std::vector<std::string> pmc;  // "CacheMisses", or with its interval "CacheMisses:65536"
  };
  struct Provider {
    std::string name;  // or a GUID
    uint8_t level = 0;
    uint64_t keywords = 0;
    bool stacks = false;
    bool capture_state = false;
    std::vector<uint32_t> pids;
    std::vector<uint16_t> event_ids;
  };
  struct Buffers {
    std::optional<uint32_t> size_kb;
    std::optional<uint32_t> count;
  };

  std::vector<std::string> sources;
  std::optional<std::string> profile;  // a preset, or a profile of an uploaded .wprp file
  std::optional<Ipt> ipt;              // if given, it turns processor_trace on
  std::optional<Cpu> cpu;              // likewise cpu
  std::vector<uint32_t> heap_pids;
  std::vector<Provider> providers;
  std::vector<std::string> stacks;  // kernel events, named as triggers are
  Buffers buffers;

  // Whether it names nothing to record. The plan for such a request is the preset "default".
  bool is_empty() const;
};

// sources, profile, ipt, cpu, heap, providers, stacks and buffers. None is required.
Fields capture_parameters();

// `arguments` have passed capture_parameters(), perhaps among others. To keep a request, keep arguments.json() and
// give it to check_parameters() again. Throws kInvalidArgument.
CaptureRequest read_capture_request(const Arguments& arguments);

}  // namespace etwlens::api
