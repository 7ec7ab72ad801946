#pragma once

#include <string>

namespace detent::store::postgres {

/// A `postgresql://` URL.
struct Address {
  /// Throws InvalidInput, with no part of the URL in the message, if it is malformed.
  explicit Address(std::string given);

  std::string url;
  std::string shown;  ///< For people: it names the same store, and holds no password.
};

}  // namespace detent::store::postgres
