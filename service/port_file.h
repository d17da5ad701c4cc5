#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace etwlens::service {

constexpr uint16_t kDefaultPort = 7380;

// While it lives, tells clients which port serves the data folder.
class PortFile {
 public:
  PortFile(const std::string& data_folder, uint16_t port);
  PortFile(const PortFile&) = delete;
  PortFile& operator=(const PortFile&) = delete;
  ~PortFile();

  // Nothing if no service has announced itself there.
  static std::optional<uint16_t> read(const std::string& data_folder);

 private:
  std::string path_;
};

}  // namespace etwlens::service
