#include "decoder/writers/kernel_events.h"

#include <algorithm>

#include "decoder/base/byte_writer.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "decoder/writers/cpu_events.h"
#include "decoder/writers/io_events.h"

namespace etwlens::writers {
namespace {

constexpr uint8_t kImageLoad = 10;
constexpr uint8_t kImageIdOpcode = 0;
constexpr uint8_t kRsds = 36;
constexpr uint8_t kSample = 46;
constexpr uint8_t kSystemCallEnter = 51;
constexpr uint8_t kSystemCallExit = 52;
constexpr uint8_t kStackWalkOpcode = 32;

constexpr uint64_t kProcessObjects = 0xFFFF'C000'8000'0000;
constexpr uint64_t kProcessObjectSize = 0x400;
constexpr std::array<uint8_t, 12> kLocalSystemSid = {1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0};
constexpr uint8_t kNormalPriority = 8;
constexpr uint8_t kNormalPagePriority = 5;
constexpr uint8_t kNormalIoPriority = 2;
constexpr uint8_t kWaitUserRequest = 6;

ByteWriter stack_head(StackOwner owner) {
  ByteWriter out;
  out.i64(owner.time).u32(owner.pid).u32(owner.tid);
  return out;
}

io::Endpoint widened(const Endpoint& end) {
  io::Endpoint wide{.address_size = sizeof(end.address), .port = end.port};
  std::ranges::copy(end.address, wide.address.begin());
  return wide;
}

}  // namespace

OwnedEvent process(Life life, At at, const Process& about) {
  const size_t width = at.pointer_size;
  const uint64_t key = about.key != 0 ? about.key : kProcessObjects + about.pid * kProcessObjectSize;
  ByteWriter out;
  out.pointer(key, width).u32(about.pid).u32(about.parent_pid).u32(about.session).write(about.exit_status);
  out.pointer(0, width).u32(0);  // page directory, flags
  out.pointer(kProcessObjects, width).pointer(0, width).bytes(kLocalSystemSid);
  out.narrow_string(about.name).utf16_string(about.command_line).utf16_string("").utf16_string("");
  // The parent writes the start.
  return classic_event(at, providers::kProcess, static_cast<uint8_t>(life), 4, out.take())
      .written_by(life == Life::kStart ? about.parent_pid : about.pid, kNoId);
}

OwnedEvent thread(Life life, At at, const Thread& about) {
  const size_t width = at.pointer_size;
  ByteWriter out;
  out.u32(about.pid).u32(about.tid).fill(5 * width);  // the bounds of both stacks, affinity
  out.pointer(about.start_address, width).pointer(0, width).u32(0);
  out.u8(kNormalPriority).u8(kNormalPagePriority).u8(kNormalIoPriority).u8(0).utf16_string(about.name);
  return classic_event(at, providers::kThread, static_cast<uint8_t>(life), 3, out.take())
      .written_by(about.pid, about.tid);
}

OwnedEvent image(Life life, At at, const Image& about) {
  const size_t width = at.pointer_size;
  ByteWriter out;
  out.pointer(about.base, width).pointer(about.size, width).u32(about.pid).u32(about.checksum).u32(about.time_stamp);
  out.u32(0).pointer(about.base, width).fill(16).utf16_string(about.path);
  const uint8_t opcode = life == Life::kStart ? kImageLoad : static_cast<uint8_t>(life);
  return classic_event(at, providers::kImage, opcode, 3, out.take()).written_by(about.pid, kNoId);
}

OwnedEvent image_id(At at, const Image& about) {
  ByteWriter out;
  out.pointer(about.base, at.pointer_size).pointer(about.size, at.pointer_size).u32(about.pid).u32(about.time_stamp);
  out.utf16_string(base_name(about.path));
  return classic_event(at, providers::kImageId, kImageIdOpcode, 2, out.take()).written_by(about.pid, kNoId);
}

OwnedEvent image_pdb(At at, const Image& about, const PdbIdentity& pdb) {
  ByteWriter out;
  out.pointer(about.base, at.pointer_size).u32(about.pid).write(pdb.guid).u32(pdb.age).narrow_string(pdb.path);
  return classic_event(at, providers::kImageId, kRsds, 2, out.take()).written_by(about.pid, kNoId);
}

OwnedEvent sample(At at, uint32_t tid, uint64_t address) {
  ByteWriter out;
  out.pointer(address, at.pointer_size).u32(tid).u16(1).u8(kNormalPriority << 3).u8(0);
  return classic_event(at, providers::kPerfInfo, kSample, 2, out.take());
}

OwnedEvent context_switch(At at, uint32_t old_tid, uint32_t new_tid) {
  return context_switch(at, {.old_tid = old_tid, .new_tid = new_tid, .wait_reason = kWaitUserRequest});
}

OwnedEvent system_call_enter(At at, uint64_t routine) {
  return classic_event(at, providers::kPerfInfo, kSystemCallEnter, 2,
                       ByteWriter().pointer(routine, at.pointer_size).take());
}

OwnedEvent system_call_exit(At at, uint32_t status) {
  return classic_event(at, providers::kPerfInfo, kSystemCallExit, 2, ByteWriter().u32(status).take());
}

OwnedEvent stack_walk(At at, StackOwner owner, const std::vector<uint64_t>& frames) {
  ByteWriter out = stack_head(owner);
  for (const uint64_t frame : frames) out.pointer(frame, at.pointer_size);
  return classic_event(at, providers::kStackWalk, kStackWalkOpcode, 2, out.take());
}

OwnedEvent stack_key(At at, StackOwner owner, uint64_t key, StackPart part) {
  return classic_event(at, providers::kStackWalk, static_cast<uint8_t>(part), 2,
                       stack_head(owner).pointer(key, at.pointer_size).take());
}

OwnedEvent stack_key_definition(At at, uint64_t key, const std::vector<uint64_t>& frames, KeyDefinition why) {
  ByteWriter out;
  out.pointer(key, at.pointer_size);
  for (const uint64_t frame : frames) out.pointer(frame, at.pointer_size);
  return classic_event(at, providers::kStackWalk, static_cast<uint8_t>(why), 2, out.take());
}

OwnedEvent tcp(Tcp what, At at, const Connection& connection, uint32_t bytes) {
  const auto transport = static_cast<io::Transport>(static_cast<int>(what) - static_cast<int>(Tcp::kSend));
  return packet(at, connection.pid,
                {{io::Protocol::kTcp, transport}, widened(connection.local), widened(connection.remote), bytes});
}

}  // namespace etwlens::writers
