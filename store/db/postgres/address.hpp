#pragma once

#include <string>
#include <string_view>

namespace detent::store::postgres {

/// A `postgresql://` URL.
struct Address {
  /// Throws InvalidInput, with no part of the URL in the message, if it is malformed.
  explicit Address(std::string_view given);

  std::string url;     ///< For libpq, which knows no `schema`.
  std::string schema;  ///< Empty unless the URL names one.
  std::string shown;   ///< For people: it names the same store, and holds no password.
};

}  // namespace detent::store::postgres
