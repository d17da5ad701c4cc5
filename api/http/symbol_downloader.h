#pragma once

#include <memory>
#include <string>

#include "storage/symbols/downloader.h"

namespace etwlens::http {

// `proxy` is as in a ClientRequest. Throws kInvalidArgument if it is no address.
std::shared_ptr<storage::Downloader> make_symbol_downloader(const std::string& proxy);

}  // namespace etwlens::http
