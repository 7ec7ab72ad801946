#pragma once

#include <detent/job.hpp>

#include <set>

#include "spawn.hpp"

namespace detent::engine {

using VariableNames = std::set<std::string, std::less<>>;

/// How to start a command: its shell, folder, user and environment. As this process's user, it inherits
/// this process's variables, but for Detent's own and the `secret`. Throws InvalidInput.
Spawn plan_command(JobContext& context, const VariableNames& secret);

/// Adds the variables that the call reads with `${env:NAME}`.
void add_secret_variables(const HttpCall& call, VariableNames& secret);

}  // namespace detent::engine
