#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

// For TCP, d is the remote end and s the local one in both directions. UDP follows the packet.
constexpr std::string_view kTcp4Layout =
    "v0: daddr:ipv4 saddr:ipv4 dport:port sport:port size ProcessID@pid "
    "v1: ProcessID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port connid:ptr seqnum "
    "v2: ProcessID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port seqnum connid:ptr";
constexpr std::string_view kConnect4Layout =
    "v0: daddr:ipv4 saddr:ipv4 dport:port sport:port size ProcessID@pid "
    "v1: ProcessID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port mss:u16 sackopt:u16 tsopt:u16 wsopt:u16 "
    "rcvwin rcvwinscale:i16 sndwinscale:i16 connid:ptr seqnum "
    "v2: ProcessID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port mss:u16 sackopt:u16 tsopt:u16 wsopt:u16 "
    "rcvwin rcvwinscale:i16 sndwinscale:i16 seqnum connid:ptr";
constexpr std::string_view kPacket6Layout =
    "ProcessID@pid size daddr:ipv6 saddr:ipv6 dport:port sport:port seqnum connid:ptr";
constexpr std::string_view kConnect6Layout =
    "ProcessID@pid size daddr:ipv6 saddr:ipv6 dport:port sport:port mss:u16 sackopt:u16 tsopt:u16 wsopt:u16 "
    "rcvwin rcvwinscale:i16 sndwinscale:i16 seqnum connid:ptr";
constexpr std::string_view kFailureLayout = "v1: Proto v2: Proto:u16 FailureCode:u16";

constexpr auto kTcpEvents = std::to_array<EventRow>({
    {10, "Send",
     "v0: daddr:ipv4 saddr:ipv4 dport:port sport:port size ProcessID@pid "
     "v1: ProcessID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port startime endtime connid:ptr seqnum "
     "v2: ProcessID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port startime endtime seqnum connid:ptr"},
    {11, "Recv", kTcp4Layout},
    {12, "Connect", kConnect4Layout},
    {13, "Disconnect", kTcp4Layout},
    {14, "Retransmit", kTcp4Layout},
    {15, "Accept", kConnect4Layout},
    {16, "Reconnect", kTcp4Layout},
    {17, "Fail", kFailureLayout},
    {18, "TCPCopy", kTcp4Layout},
    {19, "ARPCopy", kTcp4Layout},
    {20, "FullACK", kTcp4Layout},
    {21, "PartACK", kTcp4Layout},
    {22, "DupACK", kTcp4Layout},
    {26, "SendIPV6",
     "ProcessID@pid size daddr:ipv6 saddr:ipv6 dport:port sport:port startime endtime seqnum connid:ptr"},
    {27, "RecvIPV6", kPacket6Layout},
    {28, "ConnectIPV6", kConnect6Layout},
    {29, "DisconnectIPV6", kPacket6Layout},
    {30, "RetransmitIPV6", kPacket6Layout},
    {31, "AcceptIPV6", kConnect6Layout},
    {32, "ReconnectIPV6", kPacket6Layout},
    {34, "TCPCopyIPV6", kPacket6Layout},
});

constexpr std::string_view kUdp4Layout =
    "v0: context:ptr saddr:ipv4 sport:port size:u16 daddr:ipv4 dport:port dsize:u16 "
    "v1: ProcessID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port "
    "v2+ seqnum connid:ptr";

constexpr auto kUdpEvents = std::to_array<EventRow>({
    {10, "Send", kUdp4Layout},
    {11, "Recv", kUdp4Layout},
    {17, "Fail", kFailureLayout},
    {26, "SendIPV6", kPacket6Layout},
    {27, "RecvIPV6", kPacket6Layout},
});

constexpr auto kTables = std::to_array<ProviderTable>({
    {providers::kTcpIp, "TcpIp", kTcpEvents},
    {providers::kUdpIp, "UdpIp", kUdpEvents},
});

}  // namespace

std::span<const ProviderTable> network_tables() {
  return kTables;
}

}  // namespace etwlens::events
