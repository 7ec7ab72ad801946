#include "refusal_watch.hpp"

#include <detent/text.hpp>

namespace detent::http {
namespace {

std::optional<std::int64_t> number_after(std::string_view label, std::string_view line) {
  const auto at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + label.size());
  return to_integer(line.substr(0, line.find_first_of(" \n")));
}

}  // namespace

RefusalWatch::RefusalWatch(CURL* handle, Group& group) : handle_(handle), group_(group) {
  group_.insert(this);
  curl_easy_setopt(handle_, CURLOPT_DEBUGFUNCTION, on_trace);
  curl_easy_setopt(handle_, CURLOPT_DEBUGDATA, this);
  // libcurl repeats a request for two reasons: its stream was refused, or a reused connection gave no reply.
  // It tests the second first, which hides the first. This option, though meant for RTSP, turns the second
  // off.
  curl_easy_setopt(handle_, CURLOPT_RTSP_REQUEST, long{CURL_RTSPREQ_RECEIVE});
}

RefusalWatch::~RefusalWatch() {
  curl_easy_setopt(handle_, CURLOPT_VERBOSE, 0L);
  group_.erase(this);
}

void RefusalWatch::forget() {
  sent_on_ = nullptr;
  stream_ = 0;
  is_refused_ = false;
}

int RefusalWatch::on_trace(CURL*, curl_infotype type, char* data, std::size_t size, void* watch) {
  if (type == CURLINFO_TEXT) static_cast<RefusalWatch*>(watch)->read({data, size});
  return 0;
}

void RefusalWatch::read(std::string_view line) {
  if (line.starts_with("REFUSED_STREAM, retrying")) {
    is_refused_ = true;
  } else if (line.starts_with("Using Stream ID: ")) {
    sent_on_ = connection();
    stream_ = number_after("ID: ", line).value_or(0);
  } else if (line.starts_with("recveived GOAWAY,") || line.starts_with("received GOAWAY,")) {
    // libcurl 7.88 misspells this, and loses the refusal of a connection's last streams.
    const void* const from = connection();
    const auto last_stream = number_after("last_stream=", line);
    if (from == nullptr || !last_stream) return;
    for (RefusalWatch* watch : group_) watch->on_goaway(from, *last_stream);
  }
}

void RefusalWatch::on_goaway(const void* from, std::int64_t last_stream) {
  // A new connection may have the address of one that has closed, so the handle must still be on it.
  if (sent_on_ != from || stream_ <= last_stream || connection() != from) return;
  long status = 0;
  curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
  if (status == 0) is_refused_ = true;
}

const void* RefusalWatch::connection() const {
  const curl_tlssessioninfo* session = nullptr;
  curl_easy_getinfo(handle_, CURLINFO_TLS_SSL_PTR, &session);
  return session != nullptr ? session->internals : nullptr;
}

}  // namespace detent::http
