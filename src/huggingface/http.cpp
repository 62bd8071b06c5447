#include "huggingface/http.h"

#include <curl/curl.h>
#include <openssl/evp.h>

#include <algorithm>
#include <format>

#include "fusegrad/table.h"
#include "shared_library.h"

#define FUSEGRAD_FROM(library, name)      \
  ([] {                                   \
    decltype(&(name)) function = nullptr; \
    library().load(function, #name);      \
    return function;                      \
  }())

namespace fg::huggingface {
namespace {

const SharedLibrary<>& curl() {
  static const SharedLibrary library("libcurl.so.4", "libcurl, which downloads models,");
  return library;
}

const SharedLibrary<>& crypto() {
  static const SharedLibrary library("libcrypto.so.3", "OpenSSL, which checks downloads,");
  return library;
}

struct Transfer {
  const std::function<void(std::string_view)>& on_body;
  Response response{};
  std::exception_ptr fault{};

  static size_t take_header(char* bytes, size_t, size_t size, Transfer* self) {
    const std::string_view line(bytes, size);
    if (line.starts_with("HTTP/")) {
      self->response.status =
          std::strtol(std::string(line.substr(line.find(' ') + 1)).c_str(), nullptr, 10);
      self->response.headers.erase("content-length");
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string name(line.substr(0, colon));
      std::ranges::transform(name, name.begin(),
                             [](unsigned char letter) { return std::tolower(letter); });
      self->response.headers[name] = trimmed(line.substr(colon + 1));
    }
    return size;
  }

  static size_t take_body(char* bytes, size_t, size_t size, Transfer* self) try {
    if (self->response.status == 200) self->on_body({bytes, size});
    return size;
  } catch (...) {
    self->fault = std::current_exception();  // it must not pass through C
    return 0;
  }
};

}  // namespace

Response http_get(const std::string& url, const std::string& token,
                  const std::function<void(std::string_view)>& on_body) {
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(FUSEGRAD_FROM(curl, curl_easy_init)(),
                                                      FUSEGRAD_FROM(curl, curl_easy_cleanup));
  const auto set = [&, set_option = FUSEGRAD_FROM(curl, curl_easy_setopt)](
                       CURLoption option, auto value) { set_option(handle.get(), option, value); };
  Transfer transfer{on_body};
  std::array<char, CURL_ERROR_SIZE> reason{};
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_USERAGENT, "fusegrad");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_NOBODY, on_body ? 0L : 1L);
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 300L);
  set(CURLOPT_ERRORBUFFER, reason.data());
  set(CURLOPT_HEADERFUNCTION, Transfer::take_header);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, Transfer::take_body);
  set(CURLOPT_WRITEDATA, &transfer);
  if (!token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const char* certificates = std::getenv(name)) set(CURLOPT_CAINFO, certificates);
  }
  const CURLcode outcome = FUSEGRAD_FROM(curl, curl_easy_perform)(handle.get());
  if (transfer.fault) std::rethrow_exception(transfer.fault);
  if (outcome != CURLE_OK) throw Error(std::format("cannot download {}: {}", url, reason.data()));
  return transfer.response;
}

Sha256::Sha256()
    : context_(FUSEGRAD_FROM(crypto, EVP_MD_CTX_new)(), FUSEGRAD_FROM(crypto, EVP_MD_CTX_free)) {
  FUSEGRAD_FROM(crypto, EVP_DigestInit)(static_cast<EVP_MD_CTX*>(context_.get()),
                                        FUSEGRAD_FROM(crypto, EVP_sha256)());
}

void Sha256::add(std::string_view bytes) {
  FUSEGRAD_FROM(crypto, EVP_DigestUpdate)(static_cast<EVP_MD_CTX*>(context_.get()), bytes.data(),
                                          bytes.size());
}

std::string Sha256::finish() {
  std::array<unsigned char, 32> digest{};
  FUSEGRAD_FROM(crypto, EVP_DigestFinal)(static_cast<EVP_MD_CTX*>(context_.get()), digest.data(),
                                         nullptr);
  std::string text;
  for (const unsigned char byte : digest) text += std::format("{:02x}", byte);
  return text;
}

}  // namespace fg::huggingface
