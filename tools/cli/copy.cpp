#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/words.hpp"

#include <fmt/format.h>

namespace detent::cli {
namespace {

class CopyCommand : public StoreCommand {
 public:
  About about() const override {
    return {"copy",
            "Copy a whole store, such as from a file to PostgreSQL",
            {"detent copy --db tasks.db --to postgresql://detent@db.example.com/jobs",
             "detent copy --db postgresql://detent@db.example.com/jobs --to tasks.db"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.text("--to", "STORE", "A new file, or the postgresql:// URL of an empty store", destination_,
                Syntax::Times::required);
  }

  Exit execute_on(Control& store) override {
    const CopyCount copied = store.copy_to(destination_);
    if (json_) {
      print_fields({{"to", copied.location},
                    {"tasks", copied.tasks},
                    {"triggers", copied.triggers},
                    {"runs", copied.runs}});
    } else {
      say(fmt::format("Copied {}, {} and {} to {}.", counted(copied.tasks, "task"),
                      counted(copied.triggers, "trigger"), counted(copied.runs, "run"), copied.location));
      say("Run schedulers on one of the two stores only, or each job will run twice.");
    }
    return Exit::success;
  }

  std::string destination_;
};

}  // namespace

void add_copy(Commands& commands) { commands.push_back(std::make_unique<CopyCommand>()); }

}  // namespace detent::cli
