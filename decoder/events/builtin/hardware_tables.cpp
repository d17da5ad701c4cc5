#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

constexpr auto kConfigEvents = std::to_array<EventRow>({
    {10, "CPU",
     "v0: MHz NumberOfProcessors MemSize PageSize AllocationGranularity ComputerName:wstr(256) "
     "DomainName:wstr(132) | HyperThreadingFlag:size "
     "v2: MHz NumberOfProcessors MemSize PageSize AllocationGranularity ComputerName:wstr(256) "
     "DomainName:wstr(134) HyperThreadingFlag:size "
     "v3+ HighestUserAddress:ptr ProcessorArchitecture:u16 ProcessorLevel:u16 ProcessorRevision:u16 "
     "PaeEnabled:bool8 NxEnabled:bool8 | MemorySpeed"},
    {11, "PhyDisk",
     "DiskNumber BytesPerSector SectorsPerTrack TracksPerCylinder Cylinders:u64 SCSIPort SCSIPath SCSITarget "
     "SCSILun Manufacturer:wstr(256) PartitionCount WriteCacheEnabled:u8 _:u8 BootDriveLetter:wstr(3) "
     "Spare:wstr(2)"},
    {12, "LogDisk",
     "StartOffset:u64 PartitionSize:u64 DiskNumber Size DriveType DriveLetterString:wstr(4) _ PartitionNumber "
     "SectorsPerCluster BytesPerSector _ NumberOfFreeClusters:i64 TotalNumberOfClusters:i64 FileSystem:wstr(16) "
     "VolumeExt | _"},
    {13, "NIC",
     "v0: NICName:wstr(256) Index PhysicalAddrLen PhysicalAddr:bytes(16) Size IpAddress:ipv4 SubnetMask:ipv4 "
     "DhcpServer:ipv4 Gateway:ipv4 PrimaryWinsServer:ipv4 SecondaryWinsServer:ipv4 DnsServers[4]:ipv4 Data "
     "v2: PhysicalAddr:u64 PhysicalAddrLen Ipv4Index Ipv6Index NICDescription:wstr IpAddresses:wstr "
     "DnsServerAddresses:wstr"},
    {14, "Video",
     "MemorySize XResolution YResolution BitsPerPixel VRefresh ChipType:wstr(256) DACType:wstr(256) "
     "AdapterString:wstr(256) BiosString:wstr(256) DeviceID:wstr(256) StateFlags"},
    {15, "Services",
     "v0: ServiceName:wstr(34) DisplayName:wstr(256) ProcessName:wstr(34) ProcessID "
     "v2: ProcessID@pid ServiceState SubProcessTag ServiceName:wstr DisplayName:wstr ProcessName:wstr "
     "v3+ LoadOrderGroup:wstr SvchostGroup:wstr"},
    {16, "Power", "S1:u8 S2:u8 S3:u8 S4:u8 S5:u8 _:bytes(3)"},
    {17, "Network", "TcbTablePartitions MaxHashTableSize MaxUserPort TcpTimedWaitDelay"},
    {18, "OpticalDisk",
     "DiskNumber:u16 BusType:u16 DeviceType:u16 MediaType:u16 StartingOffset:u64 Size:u64 NumberOfFreeBlocks:u64 "
     "TotalNumberOfBlocks:u64 NextWritableAddress:u64 NumberOfSessions NumberOfTracks BytesPerSector "
     "DiscStatus:u16 LastSessionStatus:u16 DriveLetter:wstr FileSystemName:wstr DeviceName:str "
     "ManufacturerName:str"},
    {19, "PhyDiskEx", "DiskNumber Data:bytes"},
    {21, "IRQ",
     "v0: IRQAffinity:u64 IRQNum DeviceDescriptionLen DeviceDescription:wstr "
     "v3: IRQAffinity:u64 IRQGroup:u16 _:u16 IRQNum DeviceDescriptionLen DeviceDescription:wstr"},
    {22, "PnP",
     "v0: _:bytes(12) DeviceID:wstr DeviceDescription:wstr FriendlyName:wstr "
     "v3+ PdoName:wstr "
     "v4: ClassGuid:guid UpperFiltersCount LowerFiltersCount DeviceID:wstr DeviceDescription:wstr "
     "FriendlyName:wstr PdoName:wstr ServiceName:wstr UpperFilters[UpperFiltersCount]:wstr "
     "LowerFilters[LowerFiltersCount]:wstr "
     "v5: ClassGuid:guid UpperFiltersCount LowerFiltersCount DevStatus DevProblem DeviceID:wstr "
     "DeviceDescription:wstr FriendlyName:wstr PdoName:wstr ServiceName:wstr "
     "UpperFilters[UpperFiltersCount]:wstr LowerFilters[LowerFiltersCount]:wstr"},
    {23, "IDEChannel", "TargetID DeviceType DeviceTimingMode LocationInformationLen LocationInformation:wstr"},
    {24, "NumaNode", "NodeCount NodeMap[*]:u64"},
    {25, "Platform", "SystemManufacturer:wstr SystemProductName:wstr BiosDate:wstr BiosVersion:wstr"},
    {26, "ProcessorGroup", "GroupCount Affinity[GroupCount]:size"},
    {27, "ProcessorNumber", "ProcessorCount Processors[ProcessorCount]:{ Group:u16 Number:u8 _:u8 }"},
    {28, "DPI", "MachineDPI UserDPI"},
    {29, "CodeIntegrity", "CodeIntegrityInfo"},
    {30, "TelemetryConfiguration", "MachineID:guid"},
    {31, "Defragmentation",
     "AlignmentClusters:u64 AvgFreeSpaceSize:u64 ClustersPerSlab:u64 FragmentedDirectoryExtents:u64 "
     "FragmentedExtents:u64 FreeSpaceCount:u64 LargestFreeSpaceSize:u64 LastRunActualPurgeClusters:u64 "
     "LastRunClustersTrimmed:u64 LastRunFullDefragTime:u64 LastRunTime:u64 MFTSize:u64 TotalClusters:u64 "
     "TotalUsedClusters:u64 AvgFragmentsPerFile BytesPerCluster DirectoryCount FragmentedDirectories "
     "FragmentedFiles FragmentedSpace HardwareIssue InUseMFTRecords InUseSlabs LastRunActualPurgeSlabs "
     "LastRunInitialBackedSlabs LastRunPercentFragmentation LastRunPinnedSlabs LastRunPotentialPurgeSlabs "
     "LastRunSpaceInefficientSlabs LastRunTrimmedSlabs LastRunUnknownEvictFailSlabs LastRunVolsnapPinnedSlabs "
     "MFTFragmentCount MovableFiles TotalMFTRecords TotalSlabs UnmovableFiles VolumeId:guid VolumePathNames:wstr"},
    {32, "MobilePlatform",
     "v4: DeviceManufacturer:wstr DeviceManufacturerDisplayName:wstr DeviceModel:wstr "
     "DeviceModelDisplayName:wstr MobileOperator:wstr SocVersion:wstr BspVersion:wstr"},
    {33, "DeviceFamily", "UAPInfo:u64 DeviceFamily DeviceForm"},
    {34, "FlightIds", "UpdateID:wstr FlightIdList:wstr"},
    // Windows' own description has the last two in the wrong order.
    {35, "Processors",
     "ProcessorIndex FeatureSet ProcessorSpeed ProcessorName:wstr(64) ProcessorIdentifier:wstr(128) "
     "VendorIdentifier:wstr(16)"},
    {36, "Virtualization", "VbsEnabled:bool8 HvciEnabled:bool8 HyperVisorEnabled:bool8 _:u8"},
    {37, "Boot", "BootFlags:u64 FirmwareType SecureBootEnabled:bool8 SecureBootCapable:bool8 _:u16"},
});

constexpr auto kTables = std::to_array<ProviderTable>({
    {providers::kConfig, "SystemConfig", kConfigEvents},
});

}  // namespace

std::span<const ProviderTable> hardware_tables() {
  return kTables;
}

}  // namespace etwlens::events
