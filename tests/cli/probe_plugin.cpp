// Job classes that let a test see what jobs really did.

#include <detent/plugin.hpp>

#include <fstream>
#include <thread>

namespace {

/// Appends a line to the file `marks` as it starts and another as it ends, `sleep` later. It ignores its stop
/// token.
class Mark : public detent::Job {
 public:
  void repeat(detent::JobContext& context) override {
    const auto mark = [&](const char* event) {
      std::ofstream("marks", std::ios::app)
          << event << ' ' << context.run_id() << ' ' << context.attempt() << '\n';
    };
    mark("start");
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(context.param("sleep"))));
    mark("end");
  }
};

}  // namespace

extern "C" void detent_plugin(detent::Plugin& plugin) { plugin.add<Mark>("probe.Mark"); }
