// How parameters become a command's environment variables.

#include <detent/text.hpp>

#include <detent/definitions.hpp>

#include "require.hpp"

namespace detent {

std::string variable_name(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  std::string variable = !name.empty() && is_digit(name.front()) ? "_" : "";
  for (const char c : name) {
    const bool continues_character = (static_cast<unsigned char>(c) & 0xc0) == 0x80;
    if (!continues_character) variable += is_digit(c) || is_letter(c) ? c : '_';
  }
  return variable;
}

Params command_variables(const Task& task, const Params& params) {
  Params given = params;
  given.insert(task.params.begin(), task.params.end());
  given.insert(task.env.begin(), task.env.end());

  Params variables;
  std::map<std::string, std::string_view> sources;
  for (const auto& [name, value] : given) {
    const std::string variable = variable_name(name);
    if (const auto [other, is_new] = sources.emplace(variable, name); !is_new) {
      throw InvalidInput(fmt::format("{} and {} would both reach the command as {}; rename one",
                                     excerpt(other->second), excerpt(name), excerpt(variable)));
    }
    // With its `=` and the byte that ends it.
    if (std::max(name.size(), variable.size()) + value.size() + 2 > limits::variable_bytes) {
      throw InvalidInput(
          fmt::format("{} is longer than the limit of {} bytes for a command's variable; pass it in a file",
                      excerpt(name), limits::variable_bytes));
    }
    variables[name] = variables[variable] = value;
  }

  // Linux also counts the pointer to each.
  std::size_t bytes = 0;
  for (const auto& [name, value] : variables) bytes += name.size() + value.size() + 2 + sizeof(char*);
  store::require(bytes <= limits::environment_bytes,
                 "the command's variables are longer than the limit of {} bytes in all",
                 limits::environment_bytes);
  return variables;
}

void validate_params_for(const Task& task, const Params& params) {
  if (!task.command.empty()) command_variables(task, params);
}

}  // namespace detent
