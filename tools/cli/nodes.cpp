#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "cli/words.hpp"

#include <fmt/format.h>

#include <thread>

namespace detent::cli {
namespace {

Table::Cell node_state_cell(const NodeInfo& node) {
  using enum NodeInfo::State;
  if (!node.awaited.empty()) return {"out of touch", Colour::red};
  const NodeInfo::State state = node.state;
  const Colour colour = state == alive      ? Colour::green
                        : state == draining ? Colour::yellow
                        : state == dead     ? Colour::red
                                            : Colour::dim;
  return {to_string(state), colour};
}

class NodesCommand : public StoreCommand {
 public:
  About about() const override { return {"nodes", "Show the schedulers on this store", {"detent nodes"}}; }

 private:
  void declare_own(Syntax& syntax) override { declare_zone(syntax); }

  Exit execute_on(Control& store) override {
    const auto nodes = store.nodes();
    Table table({"NODE", "STATE", "HOST", "PID", "RUNNING", "STARTED", "LAST SEEN"});
    for (const auto& node : nodes) {
      if (json_) {
        print_json(node, zone());
      } else {
        table.add({node.name, node_state_cell(node), node.host, node.pid, node.running,
                   local_time(node.started, zone()), relative_time(node.last_seen, store.now())});
      }
    }
    table.print();
    if (nodes.empty() && !json_) say("No scheduler has run on this store.");
    return Exit::success;
  }
};

class DrainCommand : public StoreCommand {
 public:
  About about() const override {
    return {"drain",
            "Have a node finish its jobs and take no more",
            {"detent drain web-2 --wait", "detent drain web-2 --undo"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.argument("NODE", "The node, as 'detent nodes' shows it", node_);
    syntax.flag("--wait", "Wait until its jobs have ended", wait_);
    syntax.flag("--undo", "Have it take work again", undo_);
    syntax.flag("--dead", "It is out of touch, and you know that it has died: free its runs' slots", dead_);
  }

  Exit execute_on(Control& store) override {
    if (dead_) {
      if (undo_) throw InvalidInput("give --dead or --undo, not both");
      store.declare_dead(node_);
      json_ ? print_fields({{"name", node_}, {"dead", true}})
            : say(fmt::format("Node {} is dead, and its runs keep no slots.", node_));
      return Exit::success;
    }
    store.drain(node_, !undo_);
    if (wait_ && !undo_) {
      // It may start jobs until it has heard, which takes up to a second.
      std::this_thread::sleep_for(std::chrono::seconds(1));
      while (running(store) > 0) std::this_thread::sleep_for(poll_interval);
    }
    if (json_) {
      print_fields({{"name", node_}, {"draining", !undo_}, {"running", running(store)}});
    } else if (undo_) {
      say(fmt::format("Node {} takes work again.", node_));
    } else {
      say(fmt::format("Node {} takes no more work, and has {} under way.", node_,
                      counted(running(store), "job")));
    }
    return Exit::success;
  }

  std::int64_t running(const Control& store) const {
    std::int64_t jobs = 0;
    for (const auto& node : store.nodes()) {
      const bool up = node.state == NodeInfo::State::alive || node.state == NodeInfo::State::draining;
      if (up && node.name == node_) jobs += node.running;
    }
    return jobs;
  }

  std::string node_;
  bool wait_ = false;
  bool undo_ = false;
  bool dead_ = false;
};

}  // namespace

void add_nodes(Commands& commands) {
  commands.push_back(std::make_unique<NodesCommand>());
  commands.push_back(std::make_unique<DrainCommand>());
}

}  // namespace detent::cli
