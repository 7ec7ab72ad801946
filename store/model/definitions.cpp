#include <detent/definitions.hpp>

#include "base/enum_names.hpp"
#include "require.hpp"

namespace detent {
namespace {

using store::require;

constexpr std::array<std::string_view, 3> overlaps{"wait", "skip", "replace"};
constexpr int largest_count = 1'000'000;

}  // namespace

std::string_view to_string(Overlap overlap) { return overlaps.at(static_cast<std::size_t>(overlap)); }
Overlap parse_overlap(std::string_view text) { return parse_name<Overlap>("an overlap", overlaps, text); }

int parse_concurrency(std::string_view text) {
  if (lower(trim(text)) == "unlimited") return Task::unlimited;
  const auto count = to_integer(trim(text));
  require(count >= 1 && count <= largest_count, "concurrency is '{}'; it must be from 1 to {}, or unlimited",
          text, largest_count);
  return static_cast<int>(*count);
}

Backoff Backoff::parse(std::string_view text) {
  if (lower(trim(text)) == "exponential") return {};
  const auto dots = text.find("..");
  const Duration first = parse_duration(text.substr(0, dots));
  const Duration most = dots == std::string_view::npos ? first : parse_duration(text.substr(dots + 2));
  require(first <= most, "the backoff '{}' must go from the shorter wait to the longer", text);
  return {first, most};
}

std::string Backoff::text() const {
  return first == most ? format_duration(first) : format_duration(first) + ".." + format_duration(most);
}

Duration Backoff::before_retry(int retry) const {
  Duration wait = first;
  for (int done = 1; done < retry && wait < most && wait > Duration::zero(); ++done) wait *= 2;
  return std::min(wait, most);
}

std::vector<SecretName> secrets_of(const HttpCall& call) {
  using enum SecretName::Source;
  std::vector<SecretName> secrets;
  const auto add_from = [&](std::string_view text) {
    for (const auto& [source, opening] :
         {std::pair<SecretName::Source, std::string_view>(env, "${env:"), {file, "${file:"}}) {
      for (auto at = text.find(opening); at != std::string_view::npos; at = text.find(opening, at)) {
        const auto start = at + opening.size();
        at = text.find('}', start);
        secrets.push_back({source, std::string(trim(text.substr(start, at - start)))});
      }
    }
  };
  for (const std::string& url : call.urls) add_from(url);
  for (const auto& [name, value] : call.headers) add_from(value);
  add_from(call.body);
  return secrets;
}

}  // namespace detent
