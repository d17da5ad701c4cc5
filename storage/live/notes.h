#pragma once

#include "storage/trace/trace_info.h"

// What a recording notes beside its events. It is written with every commit, so each list stays short however long the
// recording runs.
namespace etwlens::storage {

constexpr size_t kMaxLosses = 500;
constexpr size_t kMaxAnchors = 1000;
constexpr size_t kMaxRecordingWarnings = 50;

// Past the limit, the two nearest losses of a kind become one. The counts stay right, and the range grows.
void add_loss(TraceInfo& notes, const Loss& loss);
// Only if the clock has moved a millisecond from what the anchors foretell. Past the limit, the one that corrects least
// goes. Gives whether it was added.
bool add_anchor(TraceInfo& notes, Anchor anchor);
// Gives whether it was added.
bool add_warning(TraceInfo& notes, const std::string& text);

void copy_notes(const TraceInfo& from, TraceInfo& to);

}  // namespace etwlens::storage
