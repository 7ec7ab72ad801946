#pragma once

#include "server/call.hpp"

// What no token may do. A task is guarded if it reaches into the scheduler's machine: it runs a
// command, or reads a secret. Unless the operator allows commands, a token can time such a task, run it and
// stop it, and cannot affect what it does. The checks throw Refusal.

namespace detent::server {

/// Before these are added or overwritten.
void guard_definitions(const Call& call, std::span<const Task> tasks, std::span<const Trigger> triggers);
/// Before a service's whole set is replaced.
void guard_declaration(const Call& call, const Declaration& declaration);
/// A follower learns how the run before it went, so a service's token may follow only that service's tasks.
void guard_followed(const Call& call, const Trigger& trigger);
/// Before a stored task is removed.
void guard_task(const Call& call, const std::string& service, const std::string& task);
/// Before a task or a trigger is run with the caller's parameters.
void guard_fire(const Call& call, const Target& target, const Params& params);

/// For definitions that were read from the API and sent back: puts the stored credentials in place of their
/// masks, and throws InvalidInput where it cannot. It comes before the other checks.
void restore_credentials(const Call& call, std::span<Task> tasks, std::span<Trigger> triggers);

}  // namespace detent::server
