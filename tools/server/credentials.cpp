#include "server/credentials.hpp"

#include <algorithm>
#include <array>
#include <detent/http.hpp>
#include <detent/text.hpp>

namespace detent::server {
namespace {

bool is_credential(std::string_view name) {
  static constexpr std::array words = {"auth", "cookie", "credential", "jwt", "key",
                                       "pass", "pwd",    "secret",     "sig", "token"};
  return std::ranges::any_of(words, [text = lower(name)](const char* word) { return text.contains(word); });
}

bool is_literal(std::string_view value) {
  return !value.empty() && !reads_secrets({.body = std::string(value)});
}

std::string_view up_to(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}

/// What is between the quote that starts `text` and the one that closes it.
std::string_view in_quotes(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2 : 1;
  return text.substr(1, end - 1);
}

bool ends_in_credential(std::string_view text) {
  return is_credential(text.substr(text.find_last_of("=:?&;,/\"' \t\r\n") + 1));
}

/// The credential that the `=` or `:` at `at` leads to: in `NAME=VALUE`, `"NAME": "VALUE"` or
/// `://USER:PASSWORD@`. Empty if there is none.
std::string_view credential_after(std::string_view text, std::size_t at) {
  const std::string_view before = trim(text.substr(0, at));
  const std::string_view after = text.substr(at + 1);
  if (text[at] == '=') {
    if (!ends_in_credential(before)) return {};
    // Without quotes or a space before the sign, a space ends an empty value.
    const std::string_view value = trim(after);
    if (value.starts_with('"') || value.starts_with('\'')) return in_quotes(value);
    return up_to(before.size() < at ? value : after, "&\" \t\r\n");
  }
  if (after.starts_with("//")) {
    const std::string_view authority = up_to(after.substr(2), "/?#\" \t\r\n");
    const std::string_view user = authority.substr(0, authority.contains('@') ? authority.rfind('@') : 0);
    return is_literal(user) ? user.substr(user.find(':') + 1) : "";
  }
  const bool is_member = before.ends_with('"') && ends_in_credential(before.substr(0, before.size() - 1));
  const std::string_view value = is_member ? trim(after) : "";
  if (value.starts_with('"')) return in_quotes(value);
  if (value.starts_with('[')) return up_to(value.substr(1), "]");
  return value.substr(0, value.find_first_not_of("0123456789"));
}

/// The parts of `value` that are credentials, in order.
std::vector<std::string_view> credentials_in(std::string_view name, std::string_view value) {
  if (is_credential(name) && is_literal(value)) return {value};
  std::vector<std::string_view> found;
  // With no space at the ends, `trim` has only the nearest to look at.
  const std::string_view text = trim(value);
  for (auto at = text.find_first_of("=:"); at != text.npos; at = text.find_first_of("=:", at + 1)) {
    const std::string_view credential = credential_after(text, at);
    if (credential.empty()) continue;
    if (is_literal(credential)) found.push_back(credential);
    at = static_cast<std::size_t>(&credential.back() - text.data());
  }
  return found;
}

std::string masked(std::string_view name, std::string_view value) {
  std::string result;
  const char* done = value.data();
  for (const std::string_view credential : credentials_in(name, value)) {
    result.append(done, credential.data()).append(mask);
    done = credential.data() + credential.size();
  }
  return result.append(done, value.data() + value.size());
}

/// Calls `visit(name, value)` for each text that may hold a credential.
void for_each_value(auto& definition, auto visit) {
  if constexpr (requires { definition.http; }) {
    for (auto& url : definition.http.urls) visit("", url);
    visit("", definition.http.body);
    for (auto* pairs : {&definition.params, &definition.env, &definition.http.headers})
      for_each_value(*pairs, visit);
  } else {
    for (auto& [name, value] : definition) visit(name, value);
  }
}

std::vector<std::string> all_credentials(const auto& definition) {
  std::vector<std::string> all;
  for_each_value(definition, [&](std::string_view name, std::string_view value) {
    for (const std::string_view credential : credentials_in(name, value)) {
      all.emplace_back(credential);
      // A service may echo `Bearer abc` without its scheme.
      if (credential.contains(' ')) all.emplace_back(credential.substr(credential.rfind(' ') + 1));
    }
  });
  return all;
}

auto all_masked(auto definition) {
  for_each_value(definition, [](std::string_view name, std::string& value) { value = masked(name, value); });
  return definition;
}

}  // namespace

std::vector<std::string> credentials_of(const Params& params) { return all_credentials(params); }
std::vector<std::string> credentials_of(const Task& task) { return all_credentials(task); }

Params masked(Params params) { return all_masked(std::move(params)); }
Task masked(Task task) { return all_masked(std::move(task)); }

void unmask(Params& sent, const Params& stored) {
  for (const auto& [name, value] : stored) {
    const auto found = sent.find(name);
    if (found != sent.end() && found->second == masked(name, value)) found->second = value;
  }
}

void unmask(Task& sent, const Task& stored) {
  const auto destination = [](const Task& task) {
    return std::tie(task.class_name, task.command, task.http.urls, task.http.headers);
  };
  if (destination(sent) != destination(stored)) return;
  unmask(sent.params, stored.params);
  unmask(sent.env, stored.env);
  if (sent.http.body == masked("", stored.http.body)) sent.http.body = stored.http.body;
}

}  // namespace detent::server
