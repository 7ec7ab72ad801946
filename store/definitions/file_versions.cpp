#include "file_versions.hpp"

namespace detent::store {

//

}  // namespace detent::store
