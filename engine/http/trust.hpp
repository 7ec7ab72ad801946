#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "base/file_descriptor.hpp"

namespace detent::http {

/// The certificate authorities of one moment, in one file. Given a single file, libcurl parses them once and
/// not for every connection.
struct Authorities {
  std::string path;
  std::string problems;  ///< What was left out and why, as parts that each start with `; `.
  FileDescriptor file;   ///< What `path` leads to, if it was put together here.
};

/// The system's authorities, and those in `SSL_CERT_FILE` and in the folders of `SSL_CERT_DIR`.
class Trust {
 public:
  /// Has the next `authorities` look whether the files have changed. Otherwise it looks once a second, since
  /// a folder takes longer to look through than a call takes to make.
  void expire() { next_look_ = {}; }
  std::shared_ptr<const Authorities> authorities();

 private:
  void refresh();

  std::chrono::steady_clock::time_point next_look_;
  std::string versions_;
  std::string certificates_;
  unsigned generation_ = 0;
  std::shared_ptr<const Authorities> current_;
};

}  // namespace detent::http
