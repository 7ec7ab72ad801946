#pragma once

#include "store/db/dialect.hpp"

namespace detent::store::postgres {

const Dialect& dialect();

}  // namespace detent::store::postgres
