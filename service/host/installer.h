#pragma once

#include <functional>
#include <optional>
#include <string>

#include "service/host/installation.h"
#include "service/host/scm_api.h"

namespace etwlens::host {

// What is left out stays as it was installed, or else takes its default.
struct InstallRequest {
  std::string program;  // the file to copy
  std::optional<std::string> data_folder;
  std::optional<uint16_t> port;
  std::optional<std::string> config_file;  // it is copied into the data folder, where only administrators can change it
  config::SymbolChoices symbols;           // if it or a configuration is given, all earlier choices go
};

struct UninstallRequest {
  std::string data_folder;  // for when the service is gone already
  bool delete_data = false;
  // Stops the loggers and undoes the changes to the machine that are noted in a data folder.
  std::function<void(const std::string& data_folder)> undo;
};

// All but the queries need elevation, and throw kForbidden without it. Each waits until its work is done.
class Installer {
 public:
  explicit Installer(ScmApi& scm) : scm_(scm) {}

  // Both give nothing if the service is not installed.
  std::optional<Installation> installation() const;
  std::optional<ServiceStatus> status() const;

  // Installs or upgrades, and leaves the service stopped. A bad configuration changes nothing.
  Installation install(const InstallRequest& request) const;
  // Returns the data folder.
  std::string uninstall(const UninstallRequest& request) const;
  // Throws the service's own error if it fails to start.
  Installation start() const;
  void stop() const;

 private:
  void require_elevation() const;
  ServiceStatus settled_status() const;
  std::string program_folder() const;
  void retire(const std::string& program) const;
  void copy_program(const std::string& from, const std::string& to) const;
  void register_service(const Installation& installation) const;

  ScmApi& scm_;
};

// Why a service that has stopped did so, unless it was asked to.
std::optional<Error> failure_of(const ServiceStatus& status, const std::string& data_folder);

}  // namespace etwlens::host
