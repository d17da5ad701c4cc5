#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "storage/queries/ipt/input.h"

namespace etwlens::storage {

// Finds the images that Intel PT paths need by decoding the paths and noting each image that is asked for. That
// includes the targets of optimized imports, and the images on a way that was tried and did not fit.
class NeededImages {
 public:
  using NameAndKey = std::pair<std::string, std::string>;

  NeededImages(Store& store, TraceReader& reader);

  // A ProcessorTrace event that is damaged needs nothing.
  void add(const StoredEvent& event);
  // Null for one that is not at hand.
  const std::map<NameAndKey, ipt::SharedImage>& all() const { return images_; }

 private:
  std::shared_ptr<ipt::SharedCode> watched_code(const IptRecording& recording);

  Progress& progress_;
  IptSource source_;
  std::mutex mutex_;  // a decode may ask from any thread
  std::map<NameAndKey, ipt::SharedImage> images_;
  LruCache<std::shared_ptr<ipt::SharedCode>, ipt::SharedCode> watched_{16};  // by the source's own
};

}  // namespace etwlens::storage
