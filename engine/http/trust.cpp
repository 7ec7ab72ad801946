#include "trust.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <detent/error.hpp>
#include <detent/tasks_file.hpp>
#include <detent/text.hpp>
#include <set>

#include "small_file.hpp"

namespace detent::http {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_bundle_bytes = 16 << 20;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Where the authorities are.
struct Sources {
  Sources() {
    if (const char* bundle = curl_version_info(CURLVERSION_NOW)->cainfo) system = bundle;
    for (const std::string_view folder : split(variable("SSL_CERT_DIR"), ":")) {
      if (!folder.empty()) list(folder);
    }
  }

  void list(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      if (std::error_code ignored; entry->is_regular_file(ignored)) in_folders.insert(entry->path());
    }
    if (error)
      problems += fmt::format("; SSL_CERT_DIR {} cannot be read: {}", folder.string(), error.message());
  }

  std::string versions() const {
    std::string text = fmt::format("{}\n{}\n{}", file_version(system), file_version(named), problems);
    for (const fs::path& file : in_folders) text += '\n' + file_version(file);
    return text;
  }

  /// Each certificate once, and nothing else: a folder may hold keys, and several links to one file.
  std::string read() {
    std::set<std::string> certificates;
    if (std::error_code ignored; fs::exists(system, ignored)) read(system, "the system's", certificates);
    if (!named.empty() && read(named, "SSL_CERT_FILE", certificates) == 0) {
      problems += fmt::format("; SSL_CERT_FILE {} holds no certificate in PEM", named.string());
    }
    for (const fs::path& file : in_folders) read(file, "SSL_CERT_DIR's", certificates);
    return fmt::to_string(fmt::join(certificates, "\n"));
  }

  /// Returns how many it found, or nothing if the file cannot be read.
  std::optional<int> read(const fs::path& file, std::string_view whose, std::set<std::string>& certificates) {
    std::string text;
    try {
      text = read_small_file(file, fmt::format("{} {}", whose, file.string()), most_bundle_bytes);
    } catch (const Error& error) {
      problems += fmt::format("; {}", error.what());
      return std::nullopt;
    }
    int count = 0;
    const char* begin = nullptr;
    for (const std::string_view line : split(text, "\r\n")) {
      const std::string_view mark = trim(line);
      if (!mark.ends_with(" CERTIFICATE-----")) continue;
      if (mark.contains("-----BEGIN ")) begin = mark.data() + mark.find("-----BEGIN ");
      if (!mark.starts_with("-----END ") || begin == nullptr) continue;
      certificates.emplace(std::exchange(begin, nullptr), mark.data() + mark.size());
      ++count;
    }
    return count;
  }

  fs::path system;
  fs::path named = variable("SSL_CERT_FILE");
  std::set<fs::path> in_folders;
  std::string problems;
};

FileDescriptor file_in_memory(std::string_view text) {
  const std::string failure = "cannot gather the certificate authorities";
  FileDescriptor file(checked(memfd_create("authorities", MFD_CLOEXEC), failure));
  while (!text.empty()) text.remove_prefix(checked(write(file.get(), text.data(), text.size()), failure));
  return file;
}

}  // namespace

std::shared_ptr<const Authorities> Trust::authorities() {
  if (const auto now = std::chrono::steady_clock::now(); now >= next_look_) {
    refresh();
    next_look_ = now + std::chrono::seconds(1);
  }
  return current_;
}

void Trust::refresh() {
  Sources sources;
  std::string versions = sources.versions();
  const bool is_unchanged = versions == versions_;
  // A file that could not be read may be readable now, though it has not changed.
  if (is_unchanged && current_->problems.empty()) return;
  const bool has_more = !sources.named.empty() || !sources.in_folders.empty();
  std::string certificates = has_more ? sources.read() : "";
  if (is_unchanged && certificates == certificates_) return;

  Authorities fresh{.path = sources.system, .problems = sources.problems};
  if (has_more) {
    fresh.file = file_in_memory(certificates);
    fresh.path = fmt::format("/proc/self/fd/{}", fresh.file.get());
  }
  // libcurl keeps parsed authorities, and connections that they vouched for, under the path's spelling.
  fresh.path.insert(0, generation_++ % 1000, '/');
  current_ = std::make_shared<const Authorities>(std::move(fresh));
  versions_ = std::move(versions);
  certificates_ = std::move(certificates);
}

}  // namespace detent::http
