#pragma once

#include <curl/curl.h>

#include <cstdint>
#include <string_view>
#include <unordered_set>

namespace detent::http {

/// Tells whether an HTTP/2 server has proved that it did not process a handle's request: by resetting its
/// stream with REFUSED_STREAM, or by a GOAWAY that names an earlier stream (RFC 9113, 8.7).
///
/// libcurl tells of these only in its trace, so the handle must be verbose. Words that are not recognised
/// prove nothing, so another libcurl can only cause fewer requests to be sent again.
class RefusalWatch {
 public:
  /// The watches of the handles that share connections. Only the one that reads a GOAWAY hears of it.
  using Group = std::unordered_set<RefusalWatch*>;

  RefusalWatch(CURL* handle, Group& group);
  ~RefusalWatch();
  RefusalWatch(const RefusalWatch&) = delete;
  RefusalWatch& operator=(const RefusalWatch&) = delete;

  bool is_refused() const { return is_refused_; }
  /// Before the request is sent again.
  void forget();

 private:
  static int on_trace(CURL*, curl_infotype type, char* data, std::size_t size, void* watch);
  void read(std::string_view line);
  void on_goaway(const void* from, std::int64_t last_stream);
  /// Stands for the connection that the handle has now. Null if it has none.
  const void* connection() const;

  CURL* handle_;
  Group& group_;
  const void* sent_on_ = nullptr;
  std::int64_t stream_ = 0;
  bool is_refused_ = false;
};

}  // namespace detent::http
