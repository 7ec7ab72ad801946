#include "database.hpp"

#include <fmt/format.h>

namespace detent::store {

void check_format(std::string_view location, std::int64_t format) {
  if (format < 1)
    throw StoreError(fmt::format("{}: the database is damaged (there is no format {})", location, format));
  if (format > current_format) {
    throw StoreError(
        fmt::format("{}: a newer Detent wrote this database (format {}; this one knows {}); upgrade Detent",
                    location, format, current_format));
  }
}

}  // namespace detent::store
