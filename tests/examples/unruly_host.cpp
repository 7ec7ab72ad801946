// An embedding program whose job does what its argument says: `exit`, or `fork` a child that lives on.

#include <unistd.h>
#include <detent/scheduler.hpp>

#include <iostream>

int main(int /*count*/, char** arguments) {
  static detent::Scheduler scheduler("host.db");
  const std::string act = arguments[1];
  scheduler.add(detent::Task{.name = "command", .command = "echo $$ > command.pid; exec sleep 60"});
  scheduler.schedule("job", "every 1h", [&](detent::JobContext&) {
    if (act == "exit") std::exit(7);
    scheduler.fire("command");
    while (!std::filesystem::exists("command.pid")) usleep(1000);
    if (const pid_t child = fork(); child != 0) return void(std::cout << child << " is forked" << std::endl);
    sleep(60);
    _exit(0);
  });
  scheduler.run();
}
