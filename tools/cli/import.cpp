#include "import/import.hpp"

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

#include <detent/text.hpp>

#include <unistd.h>

namespace detent::cli {
namespace {

class ImportCommand : public Command {
 public:
  About about() const override {
    return {"import",
            "Write a tasks.xml from a crontab or Quartz's XML",
            {"detent import quartz_jobs.xml > tasks.xml", "crontab -l | detent import - > tasks.xml",
             "detent import --system /etc/crontab > tasks.xml"}};
  }

  void declare(Syntax& syntax) override {
    syntax.argument("FILE", "The file, or - for standard input", file_);
    syntax.flag("--system", "The crontab has a user column, as /etc/crontab does", options_.system);
    syntax.text("--service", "SERVICE", "The service that the result declares", options_.service);
  }

  Exit execute() override {
    if (!options_.service.empty()) validate_name("service", options_.service);
    const auto result =
        from_file([&] { return import::convert(file_ == "-" ? "/dev/stdin" : file_, options_); });
    const std::string_view xml = trim(result.xml);
    write_line(isatty(STDOUT_FILENO) ? printable_lines(xml) : xml);
    for (const auto& note : result.notes) remark(note);
    return Exit::success;
  }

 private:
  std::string file_;
  import::Options options_;
};

}  // namespace

void add_import(Commands& commands) { commands.push_back(std::make_unique<ImportCommand>()); }

}  // namespace detent::cli
