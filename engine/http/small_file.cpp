#include "small_file.hpp"

#include <fmt/format.h>

#include <detent/error.hpp>
#include <fstream>
#include <iterator>

namespace detent::http {

std::string read_small_file(const std::filesystem::path& path, std::string_view label,
                            std::size_t most_bytes) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw Error(fmt::format("{} cannot be read: {}", label, error.message()));
  if (size > most_bytes) throw Error(fmt::format("{} is over {} bytes", label, most_bytes));
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("{} cannot be read: {}", label, std::generic_category().message(errno)));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace detent::http
