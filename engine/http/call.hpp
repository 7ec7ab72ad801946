#pragma once

#include <curl/curl.h>

#include <array>
#include <detent/job.hpp>

#include "refusal_watch.hpp"
#include "secrets.hpp"
#include "trust.hpp"

namespace detent::http {

/// One attempt of an HTTP task: its request, its way through the task's URLs, and its outcome.
class Call {
 public:
  /// Readies `handle` for the first URL. Throws Error if the request cannot be made.
  Call(JobContext& context, std::shared_ptr<const Authorities> authorities, RefusalWatch::Group& watches);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  CURL* handle() const { return handle_.get(); }

  /// Takes the result of a transfer. Returns true if `handle` is ready for another, and false once the
  /// context has the outcome. Throws Error if the next request cannot be made.
  bool advance(CURLcode result);

  /// libcurl 7.88 can miss the end of an HTTP/2 reply that comes while it is sending the body, and then waits
  /// for ever. If that may be so, this has libcurl's next action look again, and returns true.
  bool nudge();

 private:
  /// How the request goes to the current URL. Each URL starts with `usual`.
  enum class Way {
    usual,
    own_connection,  ///< The server refused it on shared ones.
    untunnelled,     ///< The proxy would not open a tunnel.
  };

  void set_transport();
  void set_method_and_body();
  void set_headers();
  void add_header(std::string_view name, std::string_view value);
  void set_url(Way way);
  bool has_next_url() const { return url_ + 1 < request_.urls.size(); }
  /// Whether a server may have acted on the request.
  bool is_sent() const { return has_left_ && !watch_.is_refused(); }
  long number(CURLINFO what) const;
  bool is_http2_reply() const { return number(CURLINFO_HTTP_VERSION) == CURL_HTTP_VERSION_2_0; }
  bool has_whole_reply() const;
  bool is_tunnel_declined() const;
  bool has_proxy_failed_to_connect() const;
  std::string cause_of(CURLcode result) const;
  std::string describe(CURLcode result) const;
  void record_reply(CURLcode result);

  static int before_request(void* call, char*, char*, int, int);
  static std::size_t on_data(char* data, std::size_t, std::size_t size, void* call);

  JobContext& context_;
  const HttpCall& request_;
  std::shared_ptr<const Authorities> authorities_;
  Secrets secrets_;
  std::string body_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};

  std::size_t url_ = 0;
  std::string unreached_;  ///< What became of the URLs before `url_`.
  Way way_ = Way::usual;
  bool is_tls_ = false;
  bool has_left_ = false;
  int resends_ = 0;  ///< To the current URL, apart from those that libcurl makes itself.
  std::string reply_;
  std::size_t reply_bytes_ = 0;

  /// After those, because it points into the other members.
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  RefusalWatch watch_;
};

}  // namespace detent::http
