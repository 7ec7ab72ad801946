#pragma once

#include <detent/scheduler.hpp>
#include <filesystem>

namespace detent::server {

/// What a token may do.
struct Grant {
  std::string name;
  bool writes = false;
  std::string service;  ///< The only one that it reaches, unless empty.
};

/// The token in `file`, which is made, owner-only, with a new one if it is not there.
std::string stored_token(const std::filesystem::path& file);

/// The operator's token, and those of a file with lines of `NAME read|write SERVICE|* TOKEN`.
/// For one thread at a time.
class Tokens {
 public:
  /// `file` may be empty. Throws InvalidInput with `file:line: cause`.
  Tokens(std::string admin, std::filesystem::path file, LogSink log);

  /// Reads the file again if it has changed. A bad version is logged, and the last good one stays.
  std::optional<Grant> find(std::string_view token);

 private:
  struct Entry {
    std::string token;
    Grant grant;
  };
  void read_file();

  std::filesystem::path file_;
  std::filesystem::file_time_type version_;
  LogSink log_;
  std::vector<Entry> entries_;  ///< The operator's first.
};

}  // namespace detent::server
