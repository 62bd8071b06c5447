// HTTP and SHA-256, from the system's libcurl and libcrypto. They are loaded on first use.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace fg::huggingface {

struct Response {
  long status = 0;
  /// By their names in lower case. Where redirects give several, the last.
  std::map<std::string, std::string> headers;

  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

/// Follows redirects; the token goes to the first host alone. `on_body` gets the body if the status
/// is 200, and without it only the headers are asked for. Throws Error if the transfer fails.
Response http_get(const std::string& url, const std::string& token,
                  const std::function<void(std::string_view bytes)>& on_body = {});

class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  /// In hexadecimal.
  std::string finish();

 private:
  std::shared_ptr<void> context_;
};

}  // namespace fg::huggingface
