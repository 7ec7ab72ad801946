#pragma once

#include <detent/definitions.hpp>

// Credentials that were written into a definition instead of being referred to. They are known by their
// names, such as `api_key`, or by their place in a URL.

namespace detent::server {

inline constexpr std::string_view mask = "***";

std::vector<std::string> credentials_of(const Params& params);
std::vector<std::string> credentials_of(const Task& task);

/// With the mask in place of each.
Params masked(Params params);
Task masked(Task task);

/// Puts back each of `stored`'s values that `sent` has in its masked form.
void unmask(Params& sent, const Params& stored);
/// The same for a task's parameters, variables and body, if they would still go where they went.
void unmask(Task& sent, const Task& stored);

}  // namespace detent::server
