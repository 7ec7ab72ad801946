#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

/// A clock that has gone back by less than this is simply waited for.
inline constexpr Duration small_step_back = std::chrono::minutes(1);

/// Brings back to the present the triggers that were planned while the clock was ahead, so that they do not
/// wait for it to get there again. The times that they ran meanwhile stay spent. Returns how many there were.
std::size_t rewind(Transaction& transaction);

}  // namespace detent::store
