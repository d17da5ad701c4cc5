#pragma once

#include "decoder/writers/kernel_dump_writer.h"

namespace etwlens::testing {

constexpr uint64_t kDumpKernelBase = 0xFFFF'F800'0000'0000;
constexpr uint64_t kDumpDriverBase = 0xFFFF'F800'0100'0000;
// Three pages that count upwards, modulo 251.
constexpr uint64_t kDumpPattern = 0xFFFF'A000'0000'1000;
constexpr uint32_t kUnknownBuild = 30'000;
constexpr size_t kDumpEvents = 1000;

// app.exe (pid 40) reads through a null pointer in thread 44, while "helper" (48) is suspended.
writers::MinidumpSpec made_up_crash(dump::Machine machine = dump::Machine::kX64);

// Processors 1 to 3 ran their last DPCs 10 s before a watchdog fired on processor 0, in System's thread 8.
// service.exe (pid 40) is frozen under a debugger, with its thread "main" (44).
writers::KernelDumpSpec made_up_watchdog(dump::KernelDumpType type = dump::KernelDumpType::kKernelBitmap);
// That kernel's, with the types of its layout.
ByteBuffer made_up_kernel_pdb(const writers::KernelDumpSpec& spec);

}  // namespace etwlens::testing
