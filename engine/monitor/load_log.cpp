#include "load_log.hpp"

namespace detent::engine {

LoadLog::LoadLog(store::JobStore&, const Clock&, const Listeners&, const std::string&) {}
void LoadLog::look(store::Transaction&) {}
void LoadLog::act() {}

}  // namespace detent::engine
