#include "call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <detent/error.hpp>
#include <detent/text.hpp>
#include <nlohmann/json.hpp>
#include <utility>

namespace detent::http {
namespace {

/// Leaves room in a run's output for the line that says the reply was cut.
constexpr std::size_t kept_reply_bytes = limits::output_bytes - 1024;
constexpr Duration failover_connect_timeout = std::chrono::seconds(5);
constexpr int most_resends = 3;

bool answers_uninstall(std::string_view reply) {
  if (!reply.contains("uninstall")) return false;
  const auto json = nlohmann::json::parse(reply, nullptr, false);
  const auto result = json.find("result");
  return result != json.end() && *result == "uninstall";
}

}  // namespace

Call::Call(JobContext& context, std::shared_ptr<const Authorities> authorities, RefusalWatch::Group& watches)
    : context_(context),
      request_(context.task().http),
      authorities_(std::move(authorities)),
      secrets_(context.task().dir),
      watch_(handle(), watches) {
  if (!handle_) throw std::bad_alloc();
  set_transport();
  set_method_and_body();
  set_headers();
  set_url(Way::usual);
}

void Call::set_transport() {
  curl_easy_setopt(handle(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle(), CURLOPT_QUICK_EXIT, 1L);  // Stopping a call does not wait for its name lookup.
  curl_easy_setopt(handle(), CURLOPT_TCP_KEEPALIVE, 1L);
  // A request that is lost with its connection is not sent again, so keep off those that may be closing.
  curl_easy_setopt(handle(), CURLOPT_MAXAGE_CONN, 1L);
  curl_easy_setopt(handle(), CURLOPT_USERAGENT, "detent");
  curl_easy_setopt(handle(), CURLOPT_ERRORBUFFER, error_.data());
  curl_easy_setopt(handle(), CURLOPT_PREREQFUNCTION, before_request);
  curl_easy_setopt(handle(), CURLOPT_PREREQDATA, this);
  curl_easy_setopt(handle(), CURLOPT_WRITEFUNCTION, on_data);
  curl_easy_setopt(handle(), CURLOPT_WRITEDATA, this);

  curl_easy_setopt(handle(), CURLOPT_CAINFO, authorities_->path.c_str());
  curl_easy_setopt(handle(), CURLOPT_CAPATH, nullptr);
  curl_easy_setopt(handle(), CURLOPT_PROXY_CAINFO, authorities_->path.c_str());
  curl_easy_setopt(handle(), CURLOPT_PROXY_CAPATH, nullptr);
}

void Call::set_method_and_body() {
  const std::string& method = request_.method;
  if (method == "HEAD") {
    curl_easy_setopt(handle(), CURLOPT_NOBODY, 1L);
    return;
  }
  body_ = secrets_.expand(request_.body);
  if (!body_.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
    curl_easy_setopt(handle(), CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body_.size()));
    curl_easy_setopt(handle(), CURLOPT_POSTFIELDS, body_.data());
  }
  curl_easy_setopt(handle(), CURLOPT_CUSTOMREQUEST, method.c_str());
}

void Call::set_headers() {
  Params own = {
      {"Idempotency-Key", context_.idempotency_key()},
      {"Detent-Run-Id", std::to_string(context_.run_id())},
      {"Detent-Scheduled-Time", format_instant(context_.scheduled_time(), Zone::utc())},
      {"Detent-Attempt", std::to_string(context_.attempt())},
      {"Detent-Service", percent_encoded(context_.task().service)},
      {"Detent-Task", percent_encoded(context_.task().name)},
      {"Detent-Trigger", percent_encoded(context_.trigger())},
      {"Expect", ""},
  };
  if (nlohmann::json::accept(body_)) own["Content-Type"] = "application/json";
  if (body_.empty()) own["Content-Type"] = "";

  for (const auto& [name, value] : request_.headers) {
    std::erase_if(own, [given = lower(name)](const auto& header) { return lower(header.first) == given; });
    add_header(name, secrets_.expand(value));
  }
  for (const auto& [name, value] : own) add_header(name, value);
  curl_easy_setopt(handle(), CURLOPT_HTTPHEADER, headers_.get());
}

/// An empty value leaves the header out, even one that libcurl would add.
void Call::add_header(std::string_view name, std::string_view value) {
  const auto line = fmt::format("{}: {}", name, value);
  if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
    throw Error(fmt::format("the header '{}' holds a line break", name));
  }
  curl_slist* list = curl_slist_append(headers_.get(), line.c_str());
  if (list == nullptr) throw std::bad_alloc();
  if (!headers_) headers_.reset(list);
}

void Call::set_url(Way way) {
  std::string url = secrets_.expand_url(request_.urls.at(url_));
  url.resize(std::min(url.size(), url.find('#')));
  for (const auto& [name, value] : context_.params()) {
    const char separator = url.contains('?') ? '&' : '?';
    url += fmt::format("{}{}={}", separator, percent_encoded(name), percent_encoded(value));
  }
  curl_easy_setopt(handle(), CURLOPT_URL, url.c_str());

  way_ = way;
  has_left_ = false;
  watch_.forget();
  is_tls_ = lower(url).starts_with("https:");
  curl_easy_setopt(handle(), CURLOPT_VERBOSE, long{is_tls_});  // For `watch_`: HTTP/2 comes only with TLS.
  curl_easy_setopt(handle(), CURLOPT_FRESH_CONNECT, long{way == Way::own_connection});
  // A proxy's 502 does not say whether the server got the request. A tunnel that fails does.
  curl_easy_setopt(handle(), CURLOPT_HTTPPROXYTUNNEL, long{has_next_url() && way != Way::untunnelled});

  // A host that never answers must leave the others some of the task's time.
  const auto urls = std::ssize(request_.urls);
  const Duration share = context_.task().timeout.value_or(HttpCall::default_timeout) / urls;
  const Duration patience = has_next_url() ? std::min(share, failover_connect_timeout) : Duration{};
  curl_easy_setopt(handle(), CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(patience.count()));
}

/// Whatever libcurl's reason to send the request, it may not once a server may have acted on it.
int Call::before_request(void* call, char*, char*, int, int) {
  auto& self = *static_cast<Call*>(call);
  if (self.is_sent()) return CURL_PREREQFUNC_ABORT;
  self.has_left_ = true;
  self.watch_.forget();
  return CURL_PREREQFUNC_OK;
}

std::size_t Call::on_data(char* data, std::size_t, std::size_t size, void* call) {
  auto& self = *static_cast<Call*>(call);
  self.reply_.append(data, std::min(size, kept_reply_bytes - self.reply_.size()));
  self.reply_bytes_ += size;
  return size;
}

bool Call::advance(CURLcode result) {
  // An HTTP/2 server may reply before it has the whole body, and decline the rest (RFC 9113, 8.1).
  // libcurl 7.88 then reports that it could not send that rest.
  if (is_http2_reply() && has_whole_reply()) result = CURLE_OK;
  if (way_ == Way::untunnelled && has_proxy_failed_to_connect()) {
    has_left_ = false;
    reply_.clear();
    reply_bytes_ = 0;
  }
  if (watch_.is_refused() && resends_++ < most_resends) {
    set_url(Way::own_connection);
  } else if (!is_sent() && way_ == Way::usual && is_tunnel_declined()) {
    set_url(Way::untunnelled);
  } else if (!is_sent() && has_next_url()) {
    unreached_ += describe(result) + "; ";
    ++url_;
    resends_ = 0;
    set_url(Way::usual);
  } else {
    record_reply(result);
    return false;
  }
  return true;
}

bool Call::nudge() {
  if (body_.empty() || !is_http2_reply()) return false;
  curl_easy_pause(handle(), CURLPAUSE_RECV);
  curl_easy_pause(handle(), CURLPAUSE_CONT);
  return true;
}

long Call::number(CURLINFO what) const {
  long value = 0;
  curl_easy_getinfo(handle(), what, &value);
  return value;
}

bool Call::has_whole_reply() const {
  curl_off_t length = -1;
  curl_easy_getinfo(handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
  const long status = number(CURLINFO_RESPONSE_CODE);
  return is_sent() && (status == 204 || (status >= 200 && std::cmp_equal(length, reply_bytes_)));
}

/// Whether the proxy would not even try, as many will not for any port but 443.
bool Call::is_tunnel_declined() const {
  const long status = number(CURLINFO_HTTP_CONNECTCODE);
  return !is_tls_ && (status / 100 == 3 || status / 100 == 4 || status == 501);
}

/// Squid declines tunnels by default, but names the cause in its own error pages. A page that it only passes
/// on from another Squid, which the server may have called in turn, has two hops in Via.
bool Call::has_proxy_failed_to_connect() const {
  const auto header = [&](const char* name) {
    curl_header* found = nullptr;
    return curl_easy_header(handle(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found : nullptr;
  };
  const curl_header* via = header("Via");
  if (via != nullptr && (via->amount > 1 || std::string_view(via->value).contains(','))) return false;
  const curl_header* error = header("X-Squid-Error");
  const std::string_view cause = error != nullptr ? error->value : "";
  return cause.starts_with("ERR_CONNECT_FAIL ") || cause.starts_with("ERR_DNS_FAIL ");
}

std::string Call::cause_of(CURLcode result) const {
  if (watch_.is_refused()) return "the server kept refusing it";
  if (result == CURLE_OK) return "the proxy could not connect";
  if (result == CURLE_ABORTED_BY_CALLBACK) return "no reply came";
  if (result == CURLE_SSL_CACERT_BADFILE) {
    return "the system's certificates, SSL_CERT_FILE and SSL_CERT_DIR hold a damaged one, or none" +
           authorities_->problems;
  }
  // libcurl's detail quotes parts of the URL, which redaction would not know for parts of a secret, and the
  // whole of a proxy's URL, with its password.
  const std::string_view detail = error_.data();
  const bool is_safe = !detail.empty() && !names_secret(request_.urls[url_]) && !detail.contains('@');
  return fmt::format("{}{}", is_safe ? detail : curl_easy_strerror(result),
                     result == CURLE_PEER_FAILED_VERIFICATION ? authorities_->problems : "");
}

std::string Call::describe(CURLcode result) const {
  std::string which = request_.urls.size() > 1 ? fmt::format("URL {}: ", url_ + 1) : "";
  if (result == CURLE_OK && is_sent()) return which;
  return fmt::format("{}{}: {}", which, is_sent() ? "sent, but not completed" : "not sent", cause_of(result));
}

void Call::record_reply(CURLcode result) {
  const long status = number(CURLINFO_RESPONSE_CODE);
  const bool succeeded = result == CURLE_OK && status / 100 == 2;
  const bool too_long = reply_bytes_ > reply_.size();
  if (succeeded && answers_uninstall(reply_)) context_.uninstall();

  if (!reply_.empty()) context_.write(secrets_.redact(std::move(reply_), too_long || result != CURLE_OK));
  if (too_long) context_.write(fmt::format("\n[cut: the reply had {} bytes]\n", reply_bytes_));

  std::string message = unreached_ + describe(result);
  if (result == CURLE_OK) {
    message += fmt::format("HTTP {}{}", status, status / 100 == 3 ? " (redirects are not followed)" : "");
  }
  if (succeeded) {
    context_.note(std::move(message));
    context_.succeed();
  } else {
    context_.fail(std::move(message));
  }
}

}  // namespace detent::http
