#include "import/import.hpp"

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <ranges>

namespace detent::cli {
namespace {

import::Cron cron_named(std::string_view name) {
  for (const auto& [known, cron] : import::cron_names) {
    if (known == lower(name)) return cron;
  }
  throw InvalidInput(fmt::format("{} is not one of {}", excerpt(name),
                                 fmt::join(std::views::keys(import::cron_names), ", ")));
}

class ImportCommand : public Command {
 public:
  About about() const override {
    return {"import",
            "Write a tasks.xml from a crontab or Quartz's XML",
            {"detent import quartz_jobs.xml > tasks.xml", "crontab -l | detent import - > tasks.xml",
             "detent import --system /etc/crontab > tasks.xml",
             "detent import --cron busybox /etc/crontabs/root > tasks.xml"}};
  }

  void declare(Syntax& syntax) override {
    syntax.argument("FILE", "The file, or - for standard input", file_);
    syntax.flag("--system", "The crontab has a user column, as /etc/crontab does", options_.system);
    syntax.value("--cron", fmt::format("{{{}}}", fmt::join(std::views::keys(import::cron_names), ",")),
                 "The cron that ran the crontab, for what crons read differently",
                 [this](const std::string& name) { options_.cron = cron_named(name); });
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
