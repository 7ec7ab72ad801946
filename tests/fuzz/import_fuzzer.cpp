#include <detent/error.hpp>
#include <detent/tasks_file.hpp>

#include <cstdint>
#include <sstream>

#include "../support/scratch.hpp"
#include "import.hpp"

// Any bytes are either refused with InvalidInput, or give a tasks.xml that the reader accepts.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const detent::test::Scratch scratch;
  const std::string source = scratch.write("source", {reinterpret_cast<const char*>(data), size});
  std::istringstream imported;
  try {
    imported.str(detent::import::convert(source, {.system = size % 2 == 1}).xml);
  } catch (const detent::InvalidInput&) {
    return 0;
  }
  detent::read_tasks_file(imported, "/tasks.xml");
  return 0;
}
