#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace detent::http {

/// Whether the text holds `${env:` or `${file:`.
bool names_secret(std::string_view text);

std::string percent_encoded(std::string_view text);

/// Reads the secrets of one call, and remembers them so that they can be kept out of its record.
class Secrets {
 public:
  /// A relative `${file:PATH}` is in `folder`.
  explicit Secrets(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Puts each secret in place of its reference. Throws Error, naming the reference that cannot be read.
  std::string expand(std::string_view text) { return expand(text, std::string_view::npos); }
  /// The same, with the secrets in the query percent-encoded.
  std::string expand_url(std::string_view url) { return expand(url, url.find('?')); }

  void remember(const std::string& secret);
  /// Hides the secrets read or remembered so far: as they are, percent-encoded and JSON-escaped. A text that
  /// was `cut` short also loses whatever could be the start of one.
  std::string redact(std::string text, bool cut = false) const;

 private:
  std::string expand(std::string_view text, std::size_t encode_from);
  std::string read(std::string_view reference) const;

  std::filesystem::path folder_;
  std::vector<std::string> spellings_;  ///< Longest first, so that one inside another leaves no rest.
};

}  // namespace detent::http
