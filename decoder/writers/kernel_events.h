#pragma once

#include <array>
#include <string>
#include <vector>

#include "decoder/writers/owned_event.h"

// The kernel logger's events as Windows 11 writes them, for example
//   process(Life::kStart, {100}, {.pid = 8, .name = "app.exe"})
//   sample({.time = 200, .cpu = 1}, tid, address)
namespace etwlens::writers {

// The values are the opcodes. A rundown lists what exists when a trace starts or ends.
enum class Life : uint8_t { kStart = 1, kEnd = 2, kRundownStart = 3, kRundownEnd = 4 };

struct Process {
  uint32_t pid = 0;
  std::string name;
  uint32_t parent_pid = 0;
  std::string command_line;
  uint32_t session = 0;
  int32_t exit_status = 0;
  uint64_t key = 0;  // the address of the kernel's process object; by default one made from the pid
};

struct Thread {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string name;
  uint64_t start_address = 0;
};

struct Image {
  uint32_t pid = 0;  // 0 for a driver
  std::string path;
  uint64_t base = 0;
  uint64_t size = 0;
  uint32_t time_stamp = 0;
  uint32_t checksum = 0;
};

struct PdbIdentity {
  std::string path;
  Guid guid;
  uint32_t age = 1;
};

OwnedEvent process(Life life, At at, const Process& about);
OwnedEvent thread(Life life, At at, const Thread& about);
OwnedEvent image(Life life, At at, const Image& about);
// Merging writes these two before an image's event, with the same time.
OwnedEvent image_id(At at, const Image& about);
OwnedEvent image_pdb(At at, const Image& about, const PdbIdentity& pdb);

OwnedEvent sample(At at, uint32_t tid, uint64_t address);
OwnedEvent context_switch(At at, uint32_t old_tid, uint32_t new_tid);
OwnedEvent system_call_enter(At at, uint64_t routine);
OwnedEvent system_call_exit(At at, uint32_t status);

// The event that a stack belongs to.
struct StackOwner {
  int64_t time = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
};

enum class StackPart : uint8_t { kKernel = 37, kUser = 38 };
enum class KeyDefinition : uint8_t { kEvicted = 35, kRundown = 36 };

// Frames are innermost first. A key is defined after its uses.
OwnedEvent stack_walk(At at, StackOwner owner, const std::vector<uint64_t>& frames);
OwnedEvent stack_key(At at, StackOwner owner, uint64_t key, StackPart part = StackPart::kUser);
OwnedEvent stack_key_definition(At at, uint64_t key, const std::vector<uint64_t>& frames,
                                KeyDefinition why = KeyDefinition::kRundown);

enum class Tcp : uint8_t { kSend = 10, kReceive = 11, kConnect = 12, kDisconnect = 13, kRetransmit = 14, kAccept = 15 };

struct Endpoint {
  std::array<uint8_t, 4> address{};
  uint16_t port = 0;
};

struct Connection {
  uint32_t pid = 0;
  Endpoint local;
  Endpoint remote;
};

OwnedEvent tcp(Tcp what, At at, const Connection& connection, uint32_t bytes = 0);

}  // namespace etwlens::writers
