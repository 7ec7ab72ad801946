#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

//

}  // namespace detent::store
