#pragma once

#include <string>
#include <vector>

#include "storage/queries/overview/question.h"

namespace etwlens::storage {

class Store;

struct Overview {
  struct Answer {
    const Question* question = nullptr;
    bool is_possible = false;
    std::string problem;  // why its findings could not be looked for
  };
  struct Item {
    const Question* question = nullptr;  // null for what concerns the recording itself
    Finding finding;
  };

  std::vector<Answer> answers;
  std::vector<Item> findings;  // the gravest first
};

// What the trace can tell, and with `find` what stands out in the range. A question that fails costs only its own
// findings. In a trace that is recording, some questions may see a later commit than `reader` does.
Overview overview_of(Store& store, TraceReader& reader, TimeRange range, bool find);

}  // namespace etwlens::storage
