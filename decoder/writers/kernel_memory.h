#pragma once

#include <map>

#include "decoder/writers/kernel_dump_writer.h"

namespace etwlens::writers {

constexpr int64_t kDumpedCounterFrequency = 10'000'000;
constexpr uint32_t kDumpedMhz = 3000;

// The virtual memory of a made-up kernel.
struct KernelMemory {
  std::map<uint64_t, ByteBuffer> pages;  // by address
  dump::KernelRoots roots;               // but for the page tables
};

KernelMemory build_kernel_memory(const KernelDumpSpec& spec);

}  // namespace etwlens::writers
