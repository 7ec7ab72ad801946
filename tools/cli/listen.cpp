#include "cli/listen.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <detent/text.hpp>

namespace detent::cli {

void ListenOptions::declare(Syntax& syntax) {
  syntax.heading("The API and the console");
  syntax.text("--listen", "[HOST:]PORT", "Serve them here, on loopback unless HOST is given",
              settings_.listen);
  syntax.value("--tokens", "FILE", "More tokens, in lines of: NAME read|write SERVICE|* TOKEN",
               [this](const std::string& file) { settings_.more_tokens = file; });
  syntax.flag("--allow-commands", "Let tokens define commands, and calls that read secrets",
              settings_.allow_commands);
  syntax.duration("--max-overdue", "/healthz is red when a trigger is this late (default: 30s)",
                  settings_.max_overdue);
}

void ListenOptions::check() const {
  if (!settings_.listen.empty()) return server::check(settings_);
  if (settings_.allow_commands || !settings_.more_tokens.empty()) {
    throw InvalidInput("--allow-commands and --tokens do nothing without --listen");
  }
}

std::unique_ptr<server::Server> ListenOptions::serve(Scheduler& scheduler, const LogSink& log,
                                                     const std::filesystem::path& folder) const {
  if (settings_.listen.empty()) return nullptr;
  server::Settings settings = settings_;
  settings.log = log;
  if (const char* token = std::getenv("DETENT_TOKEN")) settings.token = trim(token);
  std::error_code ignored;
  const bool store_is_file = std::filesystem::is_regular_file(scheduler.location(), ignored);
  settings.token_file = store_is_file ? scheduler.location() + ".token" : (folder / "detent.token").string();

  auto server = std::make_unique<server::Server>(scheduler, settings);
  const bool is_own = settings.token.empty();
  log(LogLevel::info, fmt::format("The console and the API are at {}, with the token in {}", server->url(),
                                  is_own ? settings.token_file.string() : "DETENT_TOKEN"));
  // Output that is no terminal is probably kept.
  if (is_own && isatty(STDOUT_FILENO) != 0) log(LogLevel::info, "Sign in: " + server->sign_in_link());
  return server;
}

}  // namespace detent::cli
