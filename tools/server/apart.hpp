#pragma once

#include <span>

#include "server/call.hpp"

// Work whose cost the client chooses is done by a copy of the program, which can be stopped at any point and
// whose memory is limited.

namespace detent::server {

/// Throws InvalidInput for a bad body.
using BodyWork = Json (*)(const Json& arguments, std::istream& body);

/// Has a copy of the program work on the call's body, and returns its answer or throws what it threw.
Json work_apart(const Call& call, const Json& arguments);

/// In such a copy, does the work and exits. In any other process it does nothing.
void work_if_apart(std::span<char*> command_line, BodyWork work);

}  // namespace detent::server
