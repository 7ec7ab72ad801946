#pragma once

#include "store/db/dialect.hpp"

namespace detent::store {

/// Marks a file as a store: "DTNT".
inline constexpr std::int64_t sqlite_application_id = 0x44544e54;

/// Statements that mark a file's header as a store's.
std::string sqlite_marks(std::int64_t format);

const Dialect& sqlite_dialect();

}  // namespace detent::store
