#include "secrets.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <detent/error.hpp>
#include <detent/http.hpp>
#include <detent/text.hpp>
#include <nlohmann/json.hpp>

#include "small_file.hpp"

namespace detent::http {
namespace {

constexpr std::string_view env_prefix = "${env:";
constexpr std::string_view file_prefix = "${file:";
constexpr std::size_t most_expanded_bytes = 2 * limits::params_bytes;

std::size_t find_reference(std::string_view text, std::size_t from) {
  for (auto at = text.find("${", from); at != std::string_view::npos; at = text.find("${", at + 1)) {
    if (text.substr(at).starts_with(env_prefix) || text.substr(at).starts_with(file_prefix)) return at;
  }
  return std::string_view::npos;
}

std::string replace_all(std::string_view text, std::string_view old, std::string_view with) {
  std::string result;
  for (auto at = text.find(old); at != std::string_view::npos; at = text.find(old)) {
    result.append(text.substr(0, at)).append(with);
    text.remove_prefix(at + old.size());
  }
  return result.append(text);
}

}  // namespace

bool names_secret(std::string_view text) { return find_reference(text, 0) != std::string_view::npos; }

std::string percent_encoded(std::string_view text) {
  if (text.empty()) return {};
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

std::string Secrets::expand(std::string_view text, std::size_t encode_from) {
  std::string result;
  std::size_t done = 0;
  for (auto at = find_reference(text, 0); at != std::string_view::npos; at = find_reference(text, done)) {
    const auto close = text.find('}', at);
    if (close == std::string_view::npos) throw Error("a reference to a secret lacks its closing '}'");
    const std::string secret = read(text.substr(at, close + 1 - at));
    remember(secret);
    result.append(text.substr(done, at - done)).append(at > encode_from ? percent_encoded(secret) : secret);
    if (result.size() > most_expanded_bytes) {
      throw Error(fmt::format("with its secrets, a text is over the limit of {} bytes", most_expanded_bytes));
    }
    done = close + 1;
  }
  return result.append(text.substr(done));
}

std::string Secrets::read(std::string_view reference) const {
  const auto colon = reference.find(':');
  const std::string name(trim(reference.substr(colon + 1, reference.size() - colon - 2)));
  if (reference.starts_with(env_prefix)) {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) throw Error(fmt::format("{} is not set in the scheduler's environment", reference));
    return value;
  }
  return std::string(trim(read_small_file(folder_ / name, reference, limits::text_bytes)));
}

void Secrets::remember(const std::string& secret) {
  if (secret.empty() || std::ranges::contains(spellings_, secret)) return;
  spellings_.push_back(secret);
  spellings_.push_back(percent_encoded(secret));
  for (const bool ascii : {false, true}) {
    const auto quoted = nlohmann::json(secret).dump(-1, ' ', ascii, nlohmann::json::error_handler_t::replace);
    spellings_.push_back(quoted.substr(1, quoted.size() - 2));
    spellings_.push_back(replace_all(spellings_.back(), "/", "\\/"));
  }
  std::ranges::sort(spellings_, [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  });
  spellings_.erase(std::unique(spellings_.begin(), spellings_.end()), spellings_.end());
}

std::string Secrets::redact(std::string text, bool cut) const {
  for (const auto& spelling : spellings_) text = replace_all(text, spelling, "***");
  if (cut && !spellings_.empty()) text.resize(text.size() - std::min(text.size(), spellings_.front().size()));
  return text;
}

}  // namespace detent::http

std::string detent::without_secrets(std::string text, std::span<const std::string> secrets) {
  http::Secrets known({});
  for (const std::string& secret : secrets) known.remember(secret);
  return known.redact(std::move(text));
}

bool detent::reads_secrets(const HttpCall& call) {
  return http::names_secret(call.body) || std::ranges::any_of(call.urls, http::names_secret) ||
         std::ranges::any_of(call.headers,
                             [](const auto& header) { return http::names_secret(header.second); });
}
