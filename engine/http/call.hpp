#pragma once

#include <curl/curl.h>

#include <array>
#include <detent/job.hpp>

#include "secrets.hpp"

namespace detent::http {

inline constexpr Duration default_call_timeout = std::chrono::minutes(1);

/// One attempt of an HTTP task: its request, its way through the task's URLs, and its outcome.
class Call {
 public:
  /// Readies `handle` for the first URL. Throws Error if the request cannot be made.
  explicit Call(JobContext& context);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  CURL* handle() const { return handle_.get(); }

  /// Takes the result of a transfer. Returns true if `handle` is ready for another URL, and false once the
  /// context has the outcome. Throws Error if the next request cannot be made.
  bool advance(CURLcode result);

 private:
  void set_transport();
  void set_method_and_body();
  void set_headers();
  void add_header(std::string_view name, std::string_view value);
  void set_url();
  std::string describe(CURLcode result) const;
  void record_reply(CURLcode result);

  static int before_request(void* call, char*, char*, int, int);
  static std::size_t on_data(char* data, std::size_t, std::size_t size, void* call);

  JobContext& context_;
  const HttpCall& request_;
  Secrets secrets_;
  std::string body_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};

  std::size_t url_ = 0;
  std::string unreached_;  ///< What became of the URLs before `url_`.
  bool sent_ = false;
  std::string reply_;
  std::size_t reply_bytes_ = 0;

  /// Last, because it points into the other members.
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace detent::http
