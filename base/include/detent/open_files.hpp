#pragma once

#include <cstddef>

namespace detent {

/// Raises the process's limit on open files, which is usually 1,024, as far as a scheduler can use it.
/// Commands still get the limit as it was, since `select` fails above it.
void raise_open_file_limit();

/// How the limit on open files is divided. What is left is for the store and the rest of the program.
struct OpenFileShares {
  std::size_t jobs;     ///< Commands and HTTP calls under way, together.
  std::size_t clients;  ///< Connections to the API.
  /// The limit that commands get.
  std::size_t command_limit;
};
OpenFileShares open_file_shares();

}  // namespace detent
