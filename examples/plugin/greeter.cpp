#include <detent/plugin.hpp>

#include <string>

namespace {

/// Greets somebody and counts its greetings. The count is in the store, so it survives a restart.
class Greeter : public detent::Job {
 public:
  void repeat(detent::JobContext& context) override {
    const long long count = context.state().empty() ? 1 : std::stoll(context.state()) + 1;
    context.note("Hello, " + context.param("who") + "! This is greeting " + std::to_string(count) + ".");
    context.set_state(std::to_string(count));
  }
};

}  // namespace

extern "C" void detent_plugin(detent::Plugin& plugin) { plugin.add<Greeter>("example.Greeter"); }
