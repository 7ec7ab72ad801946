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

bool answers_uninstall(std::string_view reply) {
  if (!reply.contains("uninstall")) return false;
  const auto json = nlohmann::json::parse(reply, nullptr, false);
  const auto result = json.find("result");
  return result != json.end() && *result == "uninstall";
}

}  // namespace

Call::Call(JobContext& context)
    : context_(context), request_(context.task().http), secrets_(context.task().dir) {
  if (!handle_) throw std::bad_alloc();
  set_transport();
  set_method_and_body();
  set_headers();
  set_url();
}

void Call::set_transport() {
  curl_easy_setopt(handle(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle(), CURLOPT_QUICK_EXIT, 1L);  // Stopping a call does not wait for its name lookup.
  curl_easy_setopt(handle(), CURLOPT_TCP_KEEPALIVE, 1L);
  // A request is never sent again, so it must not go down a connection that the server is about to close.
  curl_easy_setopt(handle(), CURLOPT_MAXAGE_CONN, 1L);
  curl_easy_setopt(handle(), CURLOPT_USERAGENT, "detent");
  curl_easy_setopt(handle(), CURLOPT_ERRORBUFFER, error_.data());
  curl_easy_setopt(handle(), CURLOPT_PREREQFUNCTION, before_request);
  curl_easy_setopt(handle(), CURLOPT_PREREQDATA, this);
  curl_easy_setopt(handle(), CURLOPT_WRITEFUNCTION, on_data);
  curl_easy_setopt(handle(), CURLOPT_WRITEDATA, this);

  // With a bundle and no folder, libcurl parses the authorities once and not for every connection.
  curl_easy_setopt(handle(), CURLOPT_CAPATH, nullptr);
  if (const char* bundle = std::getenv("SSL_CERT_FILE")) curl_easy_setopt(handle(), CURLOPT_CAINFO, bundle);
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

void Call::set_url() {
  std::string url = secrets_.expand_url(request_.urls.at(url_));
  url.resize(std::min(url.size(), url.find('#')));
  for (const auto& [name, value] : context_.params()) {
    const char separator = url.contains('?') ? '&' : '?';
    url += fmt::format("{}{}={}", separator, percent_encoded(name), percent_encoded(value));
  }
  curl_easy_setopt(handle(), CURLOPT_URL, url.c_str());

  // A host that never answers must leave the others some of the task's time.
  const auto urls = std::ssize(request_.urls);
  const Duration share = context_.task().timeout.value_or(default_call_timeout) / urls;
  const Duration patience =
      url_ + 1 < request_.urls.size() ? std::min(share, failover_connect_timeout) : Duration{};
  curl_easy_setopt(handle(), CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(patience.count()));
}

/// libcurl sends a request again when a reused connection closes without a reply, though the server may have
/// acted on it. This lets only the first one through.
int Call::before_request(void* call, char*, char*, int, int) {
  return std::exchange(static_cast<Call*>(call)->sent_, true) ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

std::size_t Call::on_data(char* data, std::size_t, std::size_t size, void* call) {
  auto& self = *static_cast<Call*>(call);
  self.reply_.append(data, std::min(size, kept_reply_bytes - self.reply_.size()));
  self.reply_bytes_ += size;
  return size;
}

bool Call::advance(CURLcode result) {
  if (!sent_ && url_ + 1 < request_.urls.size()) {
    unreached_ += describe(result) + "; ";
    ++url_;
    set_url();
    return true;
  }
  record_reply(result);
  return false;
}

std::string Call::describe(CURLcode result) const {
  std::string which = request_.urls.size() > 1 ? fmt::format("URL {}: ", url_ + 1) : "";
  if (result == CURLE_OK) return which;
  // libcurl's detail quotes parts of the URL, which redaction would not know for parts of a secret.
  const bool detailed = error_[0] != '\0' && !names_secret(request_.urls[url_]);
  const char* cause = result == CURLE_ABORTED_BY_CALLBACK ? "the connection closed with no reply"
                      : detailed                          ? error_.data()
                                                          : curl_easy_strerror(result);
  return fmt::format("{}{}: {}", which, sent_ ? "sent, but not completed" : "not sent", cause);
}

void Call::record_reply(CURLcode result) {
  long status = 0;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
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
  } else {
    context_.fail(std::move(message));
  }
}

}  // namespace detent::http
