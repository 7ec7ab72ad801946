#include <detent/scheduler.hpp>

#include <csignal>
#include <iostream>

using namespace std::chrono_literals;

int main() {
  // Before any thread starts, so that the signals wait for `sigwait`.
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);

  detent::Scheduler scheduler("ticks.db");
  scheduler.schedule("tick", "every 1s", [](detent::JobContext&) { std::cout << "tick" << std::endl; });
  scheduler.start();
  int signal = 0;
  sigwait(&stops, &signal);
  scheduler.shutdown(30s);
}
