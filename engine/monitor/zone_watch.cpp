#include "zone_watch.hpp"

namespace detent::engine {

ZoneWatch::ZoneWatch(store::JobStore&, const Clock&, const Listeners&, const std::string&) {}
void ZoneWatch::look(store::Transaction&) {}
bool ZoneWatch::act() { return false; }

}  // namespace detent::engine
