#include "old_schedules.hpp"

namespace detent::store {

void respell_schedules(Connection&, const Dialect&) {}

}  // namespace detent::store
