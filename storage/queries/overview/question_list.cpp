#include "storage/queries/overview/question.h"

namespace etwlens::storage {

std::vector<const Question*> questions() {
  return {};
}

}  // namespace etwlens::storage
