#pragma once

#include "service/demo/story.h"

// orders.exe asks a made-up driver to total an order, and the processor records the path through it.
namespace etwlens::demo {

constexpr std::string_view kDriverName = "ledger.sys";

Events traced_call_events();
// The driver's file, which the path is decoded with once it is stored as an artifact.
ByteBuffer driver_image();

}  // namespace etwlens::demo
