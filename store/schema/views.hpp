#pragma once

#include "store/db/dialect.hpp"

namespace detent::store {

/// The statements that make or replace `tasks`, `triggers` and `runs`.
std::string views(const Dialect& dialect);

}  // namespace detent::store
