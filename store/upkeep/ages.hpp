#pragma once

#include "store/tables/transaction.hpp"

// How old records are, by a clock that only the passing of time moves. A wall clock that jumps ahead must not
// make history expire.

namespace detent::store {

/// What a node knows of the time that has passed.
struct Passage {
  Duration steady;      ///< Its machine's steady clock.
  Duration since_last;  ///< Since it last said so, or started.
};

/// Records up to `seq` that ended before `time` are past the age limit.
struct Expiry {
  Id seq = 0;
  Instant time = Instant::min();
};

/// Notes the time that has passed, and returns what has now been kept for `age`.
Expiry note_passage(Transaction& transaction, Passage passage, Duration age);

}  // namespace detent::store
