#include "decoder/events/subject.h"

namespace etwlens::events {

SubjectLocator::SubjectLocator(const EventType& /*type*/) {}

}  // namespace etwlens::events
