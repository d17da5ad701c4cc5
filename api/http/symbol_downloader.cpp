#include "api/http/symbol_downloader.h"

#include <fmt/core.h>

#include "api/http/client.h"

namespace etwlens::http {
namespace {

// Some servers answer only clients that call themselves so.
constexpr std::string_view kSymbolClientName = "Microsoft-Symbol-Server/10.0.0.0 etwlens/" ETWLENS_VERSION;
constexpr std::chrono::seconds kSymbolServerTimeout(30);

Error failure_for_status(int status) {
  const std::string detail = fmt::format("The answer had the status {}.", status);
  if (status >= 500 || status == 408 || status == 429) return {ErrorCode::kBusy, detail, "Try again later."};
  if (status == 407) return {ErrorCode::kForbidden, detail, "Give the proxy as http://USER:PASSWORD@HOST:PORT."};
  if (status >= 300 && status < 400) {
    return {ErrorCode::kForbidden, detail + " A redirect from https to http, or an endless one, is not followed.",
            "Put the server's final address in the symbol path."};
  }
  return {ErrorCode::kForbidden, detail, "Check the address. A server that needs a sign-in cannot be used."};
}

class SymbolDownloader final : public storage::Downloader {
 public:
  explicit SymbolDownloader(std::string proxy) : proxy_(std::move(proxy)) {}

  bool download(const std::string& url, const std::function<void(Bytes)>& sink, const Progress& progress) override {
    const int status = send_for(url, sink, progress).status;
    if (status == 200 || status == 404 || status == 410) return status == 200;
    throw failure_for_status(status);
  }

 private:
  ResponseHead send_for(const std::string& url, const BodySink& sink, const Progress& progress) const {
    const ClientRequest request{.url = url,
                                .headers = {{"User-Agent", std::string(kSymbolClientName)}},
                                .timeout = kSymbolServerTimeout,
                                .proxy = proxy_,
                                .progress = &progress};
    try {
      return send(request, [&sink](const ResponseHead& head) { return head.status == 200 ? sink : [](Bytes) {}; });
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnreadable) throw Error(ErrorCode::kBusy, error.detail(), "Try again later.");
      if (error.code() != ErrorCode::kNotFound) throw;
      throw Error(error.code(), error.detail(),
                  "Check the address, and that this machine trusts the server's certificate. If the network needs a "
                  "proxy, give it with --symbol-proxy.");
    }
  }

  std::string proxy_;
};

}  // namespace

std::shared_ptr<storage::Downloader> make_symbol_downloader(const std::string& proxy) {
  if (!proxy.empty()) check_proxy(proxy);
  return std::make_shared<SymbolDownloader>(proxy);
}

}  // namespace etwlens::http
