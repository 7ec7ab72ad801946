#pragma once

namespace detent {

/// Lets `Scheduler` and `Control` open `postgresql://` URLs. Link `detent::postgres` for it.
void enable_postgres();

}  // namespace detent
