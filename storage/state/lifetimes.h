#pragma once

#include "decoder/base/time.h"
#include "decoder/events/state_records.h"

// The rules that processes, threads and modules share. Each has an optional `start` and `end`.
namespace etwlens::storage {

// Two providers, two files or a rundown may each report one start or end. They do so within this time.
constexpr Nanos kEchoWindow = kNanosPerSecond;

// Whether a record can be about this lifetime, whose identity it shares and whose first record came at `first_record`.
template <typename Lifetime>
bool fits_lifetime(const Lifetime& lifetime, Nanos first_record, events::StateChange change, Nanos ts) {
  switch (change) {
    case events::StateChange::kStart: return !lifetime.end && ts - first_record <= kEchoWindow;
    case events::StateChange::kEnd: return !lifetime.end || ts - *lifetime.end <= kEchoWindow;
    default: return true;  // a rundown also lists what has ended and is still referred to
  }
}

template <typename Lifetime>
void note_change(Lifetime& lifetime, events::StateChange change, Nanos ts) {
  if (change == events::StateChange::kStart && !lifetime.start) lifetime.start = ts;
  if (change == events::StateChange::kEnd && !lifetime.end) lifetime.end = ts;
}

}  // namespace etwlens::storage
