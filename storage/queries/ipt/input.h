#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/ipt/address_space.h"
#include "decoder/ipt/placement.h"
#include "storage/ids.h"
#include "storage/trace/frame.h"

namespace etwlens::storage {

class ArtifactStore;
class TraceReader;

// For one decode, which holds its images in memory.
constexpr size_t kMaxIptImages = 1024;
constexpr uint64_t kMaxIptImageBytes = uint64_t{1} << 30;

// All that a decode needs. It does not refer to the trace that it came from.
struct IptInput {
  ByteBuffer trace;  // unwrapped
  ipt::AddressSpace code;

  Frame frame_at(uint64_t address) const;
};

struct GivenImage {
  std::string name;
  ipt::SharedImage image;
  std::optional<uint64_t> base;
};

// The code is `images`, and what `find_image` has for the modules that the event's process saw at its time.
// Throws kNotFound unless the event is a ProcessorTrace event.
IptInput ipt_input(TraceReader& reader, EventId id, const std::vector<GivenImage>& images,
                   ipt::AddressSpace::ImageFinder find_image);
// The same with uploaded code, where images are found by their keys. `artifacts` must outlive the result.
IptInput ipt_input(TraceReader& reader, EventId id, const std::vector<ipt::Placement>& placements,
                   const ArtifactStore& artifacts);

}  // namespace etwlens::storage
