#include "decoder/dump/virtual_machine.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/dump/layout.h"

namespace etwlens::dump {
namespace {

constexpr uint64_t kMaxFirmwareBytes = 1 << 20;
constexpr size_t kMaxFirmwareRecords = 4;
constexpr size_t kSmbiosHeadSize = 8;
constexpr uint8_t kLastNamingType = 2;  // the BIOS, the system and the board
constexpr size_t kMaxSmbiosStrings = 64;
constexpr size_t kMaxSmbiosStringBytes = 128;
constexpr size_t kAcpiOemOffset = 10;
constexpr size_t kAcpiOemSize = 6;

constexpr std::string_view kHyperV = "Hyper-V";

// Each list is of whole words.
struct GuestSigns {
  std::string_view product;
  std::string_view modules;
  std::string_view acpi_oems;
  std::array<std::string_view, 3> smbios_texts{};
};

// Hyper-V is last, since other products imitate its devices. Hosts also load vmci, vsock, vmkbd, VBoxDrv and Vid.
constexpr auto kGuestSigns = std::to_array<GuestSigns>({
    {"VMware",
     "vmhgfs.sys vmmemctl.sys vmmouse.sys vmusbmouse.sys vm3dmp.sys vmx_svga.sys vmxnet.sys vmxnet3.sys pvscsi.sys "
     "vmrawdsk.sys vm3dum.dll vm3dum64.dll vm3dum_10.dll vm3dum64_10.dll",
     "vmware",
     {"VMware"}},
    {"VirtualBox",
     "vboxguest.sys vboxsf.sys vboxmouse.sys vboxvideo.sys vboxwddm.sys vboxhook.dll vboxmrxnp.dll",
     "vbox",
     {"VirtualBox", "innotek GmbH"}},
    {"Parallels", "prl_tg.sys prl_fs.sys prl_boot.sys prl_mouf.sys prl_strg.sys", "prls", {"Parallels"}},
    {"Xen", "xen.sys xenbus.sys xenvbd.sys xennet.sys xenvif.sys xeniface.sys xenevtchn.sys", "xen", {"HVM domU"}},
    {"QEMU or KVM",
     "viostor.sys vioscsi.sys netkvm.sys vioser.sys viorng.sys viogpudo.sys qxldod.sys balloon.sys pvpanic.sys",
     "bochs",
     {"QEMU", "SeaBIOS", "Google Compute Engine"}},
    {"Virtual PC", "vmsrvc.sys vpc-s3.sys", "", {}},
    {kHyperV,
     "storvsc.sys netvsc.sys netvsc60.sys netvsc63.sys vmbushid.sys hypervideo.sys hyperkbd.sys vms3cap.sys dmvsc.sys "
     "vmbusvideom.sys vmbusvideod.dll",
     "vrtual",
     {"Virtual Machine", "Hyper-V UEFI"}},
});

struct Firmware {
  std::vector<std::string> smbios_strings;
  std::string acpi_oem;
};

bool has_word(std::string_view words, std::string_view word) {
  return !word.empty() && word.find(' ') == word.npos &&
         fmt::format(" {} ", words).find(fmt::format(" {} ", to_lower_ascii(word))) != std::string::npos;
}

// Each structure is a type, a length, fields, and strings up to an empty one.
void add_smbios_strings(std::string_view table, std::vector<std::string>& strings) {
  constexpr std::string_view kEnd("\0\0", 2);
  for (size_t at = kSmbiosHeadSize; at + 1 < table.size();) {
    const size_t first = at + static_cast<uint8_t>(table[at + 1]);
    const size_t end = table.find(kEnd, first);
    if (end == table.npos) return;
    const bool names_machine = static_cast<uint8_t>(table[at]) <= kLastNamingType;
    for (size_t text = first; names_machine && text < end && strings.size() < kMaxSmbiosStrings;) {
      const size_t length = table.find('\0', text) - text;
      strings.push_back(narrow_to_utf8(as_bytes(table.substr(text, std::min(length, kMaxSmbiosStringBytes)))));
      text += length + 1;
    }
    at = end + kEnd.size();
  }
}

Firmware read_firmware(const Dump& dump) {
  Firmware firmware;
  size_t records = 0;
  for (const TaggedData& data : dump.tagged) {
    if ((data.tag != kSmbiosTag && data.tag != kAcpiTag) || ++records > kMaxFirmwareRecords) continue;
    const ByteBuffer bytes = dump.file->read(data.offset, std::min(data.size, kMaxFirmwareBytes));
    if (data.tag == kSmbiosTag) {
      add_smbios_strings(as_text(bytes), firmware.smbios_strings);
    } else if (bytes.size() >= kAcpiOemOffset + kAcpiOemSize) {
      const std::string_view oem = as_text(bytes).substr(kAcpiOemOffset, kAcpiOemSize);
      firmware.acpi_oem = narrow_to_utf8(as_bytes(trim(oem.substr(0, oem.find('\0')))));
    }
  }
  return firmware;
}

std::set<std::string> evidence_of(const GuestSigns& signs, const std::set<std::string>& modules,
                                  const Firmware& firmware) {
  std::set<std::string> evidence;
  for (const std::string& module : modules) {
    if (has_word(signs.modules, module)) evidence.insert(fmt::format("module {}", module));
  }
  // A host may load the guest's end of the bus too, but never without its own.
  if (signs.product == kHyperV && modules.contains("vmbus.sys") && !modules.contains("vmbusr.sys") &&
      !modules.contains("winhvr.sys") && !modules.contains("vid.sys")) {
    evidence.insert("module vmbus.sys");
  }
  if (has_word(signs.acpi_oems, firmware.acpi_oem)) evidence.insert(fmt::format("ACPI maker {}", firmware.acpi_oem));
  for (const std::string& text : firmware.smbios_strings) {
    const auto is_in_text = [&text](std::string_view sign) {
      return !sign.empty() && contains_ignoring_case(text, sign);
    };
    if (std::ranges::any_of(signs.smbios_texts, is_in_text)) evidence.insert(fmt::format("SMBIOS string {}", text));
  }
  return evidence;
}

}  // namespace

std::optional<VirtualMachine> detect_virtual_machine(const Dump& dump) {
  std::set<std::string> modules;
  for (const Module& module : dump.modules) modules.insert(to_lower_ascii(module.name()));
  const Firmware firmware = read_firmware(dump);
  for (const GuestSigns& signs : kGuestSigns) {
    const std::set<std::string> evidence = evidence_of(signs, modules, firmware);
    if (!evidence.empty()) return VirtualMachine{std::string(signs.product), {evidence.begin(), evidence.end()}};
  }
  return std::nullopt;
}

}  // namespace etwlens::dump
