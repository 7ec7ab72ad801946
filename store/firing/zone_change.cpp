#include "zone_change.hpp"

namespace detent::store {

//

}  // namespace detent::store
