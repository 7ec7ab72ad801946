#pragma once

#include <detent/definitions.hpp>

#include <map>

namespace detent::engine {

/// Which secrets of HTTP tasks this node can read. It remembers its answers. Not thread-safe.
class SecretWatch {
 public:
  bool has_all_of(const Task& task);
  /// Looks again at each that it has been asked about, and returns whether any has come or gone.
  bool refresh();

 private:
  std::map<SecretName, bool> is_there_;
};

}  // namespace detent::engine
