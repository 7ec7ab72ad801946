#include <detent/error.hpp>
#include <detent/tasks_file.hpp>

#include <cstdint>
#include <sstream>

// Any bytes are either refused with InvalidInput, or give definitions that the store would accept.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::istringstream text(std::string(reinterpret_cast<const char*>(data), size));
  detent::Declaration declaration;
  try {
    declaration = detent::read_tasks_file(text, "/tasks.xml");
  } catch (const detent::InvalidInput&) {
    return 0;
  }
  for (const detent::Task& task : declaration.tasks) detent::validate(task);
  for (const detent::Trigger& trigger : declaration.triggers) detent::validate(trigger);
  return 0;
}
