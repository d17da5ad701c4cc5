#include "decoder/writers/kernel_memory.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/dump/objects.h"
#include "decoder/dump/tasks.h"
#include "decoder/pe/layout.h"
#include "decoder/writers/dump_records.h"
#include "decoder/writers/logger_buffers.h"

namespace etwlens::writers {
namespace {

constexpr uint64_t kPoolStart = 0xFFFF'C080'0000'0000;
constexpr size_t kPoolAlignment = 16;
constexpr size_t kPrcbRoom = 0x1'0000;
constexpr size_t kObjectRoom = 0x800;
constexpr size_t kLinkSize = 16;
constexpr uint32_t kLoggerSlots = 64;
constexpr uint64_t kFreeLoggerSlot = 1;
constexpr size_t kImageFileNameLength = 14;
constexpr Nanos kDumpedTick = 15'625'000;
constexpr uint32_t kDumpedTickMultiplier = 0x0FA0'0000;

class KernelMemoryBuilder {
 public:
  explicit KernelMemoryBuilder(const KernelDumpSpec& spec)
      : spec_(spec), members_(dump::known_members(spec.layout_build)) {}

  KernelMemory build() && {
    put(dump::kSharedCounterFrequency, kDumpedCounterFrequency);
    write_modules();
    write_processes();
    for (const auto& [tid, wait] : spec_.waits) write_wait(threads_.at(tid), wait);
    const uint64_t processor_block = write_processors();
    const uint64_t etw_data = spec_.type == dump::KernelDumpType::kTriage ? 0 : write_loggers();
    const uint64_t block = memory_.roots.debugger_block = allocate(dump::debugger_block::kSize);
    put(block + dump::debugger_block::kTag, dump::debugger_block::kMagic);
    put(block + dump::debugger_block::kOwnSize, uint32_t{dump::debugger_block::kSize});
    put(block + dump::debugger_block::kProcessorBlock, processor_block);
    if (spec_.has_etw_data) put(block + dump::debugger_block::kEtwData, etw_data);
    for (const DumpedBytes& piece : spec_.memory) put_bytes(piece.address, piece.bytes);
    return std::move(memory_);
  }

 private:
  void put_bytes(uint64_t address, Bytes bytes) {
    while (!bytes.empty()) {
      const size_t within = address % dump::kPageSize;
      const size_t count = std::min<size_t>(bytes.size(), dump::kPageSize - within);
      ByteBuffer& page = memory_.pages.try_emplace(address - within, dump::kPageSize).first->second;
      std::memcpy(&page[within], bytes.data(), count);
      address += count;
      bytes = bytes.subspan(count);
    }
  }

  template <typename T>
  void put(uint64_t address, const T& value) {
    put_bytes(address, ByteWriter().write(value).view());
  }

  // Only the pages that are then written come to exist.
  uint64_t reserve(size_t size, size_t alignment) {
    const uint64_t address = align_up(next_, alignment);
    next_ = address + size;
    return address;
  }

  uint64_t allocate(size_t size) { return keep(ByteBuffer(size)); }

  uint64_t keep(Bytes bytes) {
    const uint64_t address = reserve(bytes.size(), kPoolAlignment);
    put_bytes(address, bytes);
    return address;
  }

  const dump::Member* find(std::string_view type, std::string_view name) const {
    const auto found =
        std::ranges::find_if(members_, [&](const auto& row) { return row.type == type && row.name == name; });
    return found != members_.end() ? &found->member : nullptr;
  }

  const dump::Member& member(std::string_view type, std::string_view name) const {
    if (const dump::Member* const found = find(type, name)) return *found;
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("Build {} has no known {}.{}.", spec_.layout_build, type, name),
                "Lay the dump out as a known build.");
  }

  // An object of one type.
  struct Fields {
    uint64_t at(std::string_view name) const { return object + builder.member(type, name).offset; }
    const Fields& set(std::string_view name, uint64_t value) const {
      const dump::Member& field = builder.member(type, name);
      builder.put_bytes(at(name), ByteWriter().u64(value << field.bit_position).view().first(field.size));
      return *this;
    }

    KernelMemoryBuilder& builder;
    uint64_t object = 0;
    std::string_view type;
  };

  Fields as(uint64_t object, std::string_view type) { return {*this, object, type}; }

  void put_string(uint64_t address, std::string_view text) {
    const ByteBuffer utf16 = utf16_bytes(text);
    const auto length = static_cast<uint16_t>(utf16.size());
    put_bytes(address, ByteWriter().u16(length).u16(length).u32(0).u64(keep(utf16)).view());
  }

  void link(uint64_t head, std::vector<uint64_t> links) {
    links.push_back(head);
    for (size_t index = 0; index < links.size(); ++index) {
      const uint64_t next = links[(index + 1) % links.size()];
      put(links[index], next);
      put(next + sizeof(uint64_t), links[index]);
    }
  }

  // Just enough of an image's headers to lead to its CodeView record.
  void write_image_headers(uint64_t base, Bytes codeview) {
    ByteWriter out;
    out.u16(pe::kDosMagic).fill(pe::kSignaturePointerOffset - sizeof(uint16_t)).u32(pe::kDosHeaderSize);
    out.u32(pe::kSignature).fill(sizeof(pe::FileHeader));
    out.u16(pe::kOptionalMagic64).fill(pe::kDirectoryCountOffset64 - sizeof(uint16_t));
    out.u32(pe::kDebugDirectory + 1).fill(pe::kDebugDirectory * sizeof(uint64_t));
    const auto entry = static_cast<uint32_t>(out.size() + sizeof(uint64_t));
    out.u32(entry).u32(sizeof(pe::DebugEntry));
    out.write(pe::DebugEntry{.type = pe::kCodeViewDebugType,
                             .size = static_cast<uint32_t>(codeview.size()),
                             .rva = entry + uint32_t{sizeof(pe::DebugEntry)}});
    put_bytes(base, out.bytes(codeview).view());
  }

  void write_modules() {
    std::vector<uint64_t> links;
    for (const dump::Module& module : spec_.modules) {
      const uint64_t entry = links.emplace_back(allocate(dump::loader_entry::kSize));
      put(entry + dump::loader_entry::kBase, module.base);
      put(entry + dump::loader_entry::kImageSize, module.size);
      put(entry + dump::loader_entry::kChecksum, module.checksum);
      put(entry + dump::loader_entry::kTimeStamp, module.time_stamp);
      put_string(entry + dump::loader_entry::kPath, module.path);
      put_string(entry + dump::loader_entry::kName, module.name());
      if (const ByteBuffer codeview = codeview_record(module); !codeview.empty())
        write_image_headers(module.base, codeview);
    }
    memory_.roots.module_list = allocate(kLinkSize);
    link(memory_.roots.module_list, std::move(links));
  }

  uint64_t write_thread(const dump::Thread& thread, uint64_t process) {
    const uint64_t object = threads_[thread.tid] = allocate(kObjectRoom);
    const Fields outer = as(object, "_ETHREAD");
    put(outer.at("Cid"), std::array<uint64_t, 2>{thread.pid, thread.tid});
    outer.set("CreateTime", thread.created.value_or(FileTime()).ticks).set("Win32StartAddress", thread.start_address);
    if (!thread.name.empty()) {
      const uint64_t name = allocate(kLinkSize);
      put_string(name, thread.name);
      outer.set("ThreadName", name);
    }
    const Fields inner = as(object, "_KTHREAD");
    inner.set("Process", process).set("Teb", thread.teb).set("State", thread.state.value_or(dump::kThreadWaiting));
    inner.set("WaitReason", thread.wait_reason.value_or(0)).set("SuspendCount", thread.suspend_count.value_or(0));
    inner.set("FreezeCount", thread.freeze_count.value_or(0));
    inner.set("StackLimit", thread.stack.address).set("StackBase", thread.stack.address + thread.stack.size);
    if (thread.registers) {
      const uint64_t frame = thread.registers->sp() - dump::switch_frame::kSize;
      inner.set("KernelStack", frame);
      put(frame + dump::switch_frame::kBp, thread.registers->general[dump::Registers::kBp]);
      put(frame + dump::switch_frame::kReturn, thread.registers->ip);
    }
    return object;
  }

  void write_processes() {
    std::vector<uint64_t> links;
    for (const dump::Process& process : spec_.processes) {
      const Fields fields = as(processes_[process.pid] = allocate(kObjectRoom), "_EPROCESS");
      fields.set("UniqueProcessId", process.pid).set("InheritedFromUniqueProcessId", process.parent_pid.value_or(0));
      fields.set("CreateTime", process.created.value_or(FileTime()).ticks);
      fields.set("DebugPort", process.is_debugged ? allocate(kLinkSize) : 0);
      put_bytes(fields.at("ImageFileName"), as_bytes(process.name.substr(0, kImageFileNameLength)));
      as(fields.object, "_KPROCESS").set("FreezeCount", process.freeze_count.value_or(0));
      std::vector<uint64_t> threads;
      for (const dump::Thread& thread : spec_.threads) {
        if (thread.pid == process.pid)
          threads.push_back(as(write_thread(thread, fields.object), "_ETHREAD").at("ThreadListEntry"));
      }
      link(fields.at("ThreadListHead"), std::move(threads));
      links.push_back(fields.at("ActiveProcessLinks"));
    }
    memory_.roots.process_list = allocate(kLinkSize);
    link(memory_.roots.process_list, std::move(links));
  }

  uint64_t write_named_object(std::string_view name) {
    namespace header = dump::object_header;
    const uint64_t part = allocate(kObjectRoom);
    put_string(part + header::kNameInPart, name);
    put(part + header::kPartSize + header::kMask, header::kHasName);
    return part + header::kPartSize + header::kSize;
  }

  void write_wait(uint64_t thread, const waits::Wait& wait) {
    put(dump::kSharedTickMultiplier, kDumpedTickMultiplier);
    put(dump::kSharedTickCount, static_cast<uint32_t>(spec_.uptime / kDumpedTick));
    const Fields inner = as(thread, "_KTHREAD");
    inner.set("WaitTime", static_cast<uint32_t>((spec_.uptime - wait.duration.value_or(0)) / kDumpedTick));
    const uint64_t object = write_named_object(wait.object);
    const uint64_t holder = wait.holder_tid ? threads_.at(*wait.holder_tid) : 0;
    const uint64_t record = allocate(kObjectRoom);
    if (wait.kind == waits::Kind::kAlpc) {
      as(object, "_ALPC_PORT").set("OwnerProcess", processes_.at(wait.holder_pid.value()));
      as(record, "_KALPC_MESSAGE").set("PortQueue", object).set("WaitingThread", thread).set("ServerThread", holder);
      as(thread, "_ETHREAD").set("AlpcMessage", record);
      return;
    }
    put(object, dump::ObjectType::kMutant);
    as(object, "_KMUTANT").set("OwnerThread", holder);
    as(record, "_KWAIT_BLOCK").set("Object", object);
    inner.set("WaitBlockList", record).set("WaitBlockCount", 1);
  }

  uint64_t write_processors() {
    const bool has_subnode = find("_KPRCB", "SchedulerSubNode") != nullptr;
    const Fields node = as(allocate(kObjectRoom), has_subnode ? "_KSCHEDULER_SUBNODE" : "_KNODE");
    uint64_t deep_idle = 0;
    ByteWriter block;
    for (size_t cpu = 0; cpu < spec_.processors.size(); ++cpu) {
      const auto& [state, tid] = spec_.processors[cpu];
      const Fields prcb = as(reserve(kPrcbRoom, dump::kPageSize), "_KPRCB");
      const uint64_t idle_thread = allocate(kObjectRoom);
      prcb.set("IdleThread", idle_thread).set("CurrentThread", tid != 0 ? threads_.at(tid) : idle_thread);
      prcb.set("NextThread", state.has_next_thread == true ? allocate(kObjectRoom) : 0);
      prcb.set("Number", cpu).set("MHz", kDumpedMhz).set(has_subnode ? "SchedulerSubNode" : "ParentNode", node.object);
      prcb.set("DpcRoutineActive", state.in_dpc == true).set("PacketBarrier", state.waits_on_ipi == true);
      prcb.set("TargetCount", state.ipi_targets.value_or(0));
      if (state.froze) prcb.set("IpiFrozen", *state.froze ? dump::kFrozen : dump::kAskedToFreeze);
      if (state.registers) prcb.set("Context", keep(context_record(dump::Machine::kX64, *state.registers)));
      if (state.deep_idle == true) deep_idle |= std::rotl(uint64_t{1}, static_cast<int>(cpu));
      block.u64(prcb.object);
    }
    node.set("DeepIdleSet", deep_idle);
    return keep(block.view());
  }

  uint64_t write_logger(const DumpedLogger& logger) {
    const Fields context = as(allocate(kObjectRoom), "_WMI_LOGGER_CONTEXT");
    context.set("LoggerId", logger.id).set("BufferSize", logger.buffer_size);
    context.set("ClockType", static_cast<uint32_t>(logger.clock));
    put(context.at("ReferenceTime"), spec_.time.plus(-spec_.uptime).ticks);
    put_string(context.at("LoggerName"), logger.name);
    std::vector<uint64_t> links;
    for (const ByteBuffer& buffer : logger_buffers(logger)) {
      const uint64_t address = reserve(logger.buffer_size, dump::kPageSize);
      put_bytes(address, buffer);
      links.push_back(address + dump::kBufferLink);
    }
    link(context.at("GlobalList"), std::move(links));
    return context.object;
  }

  // Returns the address of EtwpDebuggerData.
  uint64_t write_loggers() {
    std::array<uint64_t, kLoggerSlots> slots{};
    slots.fill(kFreeLoggerSlot);
    for (const DumpedLogger& logger : spec_.loggers) slots.at(logger.id) = write_logger(logger);
    const uint64_t array = keep(ByteWriter().write(slots).view());
    const Fields state = as(allocate(kObjectRoom), "_ETW_SILODRIVERSTATE");
    state.set("MaxLoggers", kLoggerSlots).set("EtwpLoggerContext", array);
    if (spec_.silo_globals_rva != 0) {
      as(spec_.modules.at(0).base + spec_.silo_globals_rva, "_ESERVERSILO_GLOBALS").set("EtwSiloState", state.object);
    }
    return keep(ByteWriter().fill(dump::kEtwDataLoggers).u64(array).view());
  }

  const KernelDumpSpec& spec_;
  std::vector<dump::KnownMember> members_;
  KernelMemory memory_;
  uint64_t next_ = kPoolStart;
  std::map<uint32_t, uint64_t> threads_;  // their objects, by id
  std::map<uint32_t, uint64_t> processes_;
};

}  // namespace

KernelMemory build_kernel_memory(const KernelDumpSpec& spec) {
  return KernelMemoryBuilder(spec).build();
}

}  // namespace etwlens::writers
