#include "cli/options.hpp"

#include "cli/terminal.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace detent::cli {

void DatabaseOption::declare(Syntax& syntax, const std::string& otherwise) {
  syntax.text("--db", "STORE", "A file or postgresql:// URL (default: $DETENT_DB, then " + otherwise + ")",
              option_);
}

std::string DatabaseOption::given() const {
  const char* variable = std::getenv("DETENT_DB");
  return option_.empty() && variable ? variable : option_;
}

std::string DatabaseOption::location(const std::filesystem::path& folder) const {
  return is_given() ? given() : (folder / "tasks.db").string();
}

bool DatabaseOption::is_missing() const {
  std::error_code error;
  // What may be a server's address is the library's to judge, and to keep out of messages.
  return location().find_first_of(":=") == std::string::npos && !std::filesystem::exists(location(), error) &&
         !error;
}

Control DatabaseOption::open(Control::IfMissing if_missing) const {
  if (if_missing == Control::IfMissing::refuse && is_missing()) {
    throw NotFound(
        fmt::format("there is no store at {}; name one with --db or DETENT_DB, or create it "
                    "with 'detent run' or 'detent add'",
                    std::filesystem::absolute(location()).string()));
  }
  return Control(location(), if_missing, [](LogLevel, std::string_view message) { remark(message); });
}

void StoreCommand::declare(Syntax& syntax) {
  database_.declare(syntax);
  declare_json(syntax, json_);
  declare_own(syntax);
}

Exit StoreCommand::execute() {
  Control store = database_.open();
  return execute_on(store);
}

void StoreCommand::declare_zone(Syntax& syntax) {
  cli::declare_zone(syntax, "Read and show times in this zone (default: the machine's)", zone_);
}

void Selection::declare(Syntax& syntax, const std::string& help, Syntax::Times times) {
  syntax.argument("NAME", help, name_, times);
  syntax.text("--service", "SERVICE",
              times == Syntax::Times::required ? "The service that NAME is in"
                                               : "The service that NAME is in; without NAME, all of it",
              service_);
  syntax.flag("--task", "NAME is a task", task_);
  syntax.flag("--trigger", "NAME is a trigger", trigger_);
}

Target Selection::target() const {
  if (task_ && trigger_) throw InvalidInput("give --task or --trigger, not both");
  if (name_.empty()) {
    if (task_ || trigger_) throw InvalidInput("--task and --trigger need a NAME");
    return Target::whole_service(service_);
  }
  Target target = new_name(name_, service_);
  if (task_) target.kind = Target::Kind::task;
  if (trigger_) target.kind = Target::Kind::trigger;
  return target;
}

Target Selection::resolve(const Control& store) const {
  if (has_name()) return store.resolve(target());
  if (!service_.empty()) {
    std::vector<std::string> known;
    for (const auto& service : store.services()) known.push_back(service.name);
    if (!std::ranges::contains(known, service_)) {
      throw NotFound(fmt::format("there is no service '{}'{}", service_, suggestion(service_, known)));
    }
  }
  return target();
}

void Paging::declare(Syntax& syntax) {
  syntax.number("--limit", fmt::format("Show at most N (default: {}, or all with --json)", page_), limit_,
                std::int64_t{1});
  syntax.flag("--all", "Show all, however many", all_);
}

std::int64_t Paging::limit(bool json) const {
  return limit_.value_or(all_ || json ? std::numeric_limits<std::int64_t>::max() : page_);
}

void declare_json(Syntax& syntax, bool& json) { syntax.flag("--json", "Print one JSON object a line", json); }

void declare_zone(Syntax& syntax, const std::string& help, std::optional<Zone>& zone) {
  syntax.value("--zone", "ZONE", help, [&zone](const std::string& name) { zone = Zone::named(name); });
}

void declare_misfire_limits(Syntax& syntax, MisfireLimits& limits) {
  const auto threshold = [&](const char* name, const char* help, Duration& target) {
    syntax.duration(name, fmt::format("{} (default: {})", help, format_duration(target)), target);
  };
  threshold("--grace", "Up to this late is no misfire", limits.grace);
  threshold("--short-delay", "A misfire less late than this still runs", limits.short_delay);
  threshold("--distant-next", "A misfire runs if the next time is further off", limits.distant_next);
}

void declare_list(Syntax& syntax, const std::string& name, const std::string& placeholder,
                  const std::string& help, std::function<void(std::string_view word)> add) {
  const auto add_each = [add = std::move(add)](const std::string& text) {
    for (const std::string_view word : split(text, ",")) add(trim(word));
  };
  syntax.value(name, placeholder + ",...", help, add_each, Syntax::Times::repeated);
}

Instant parse_time(const std::string& option, std::string_view text, const Zone& zone, Instant now) {
  return from_option(option, [&] { return parse_time(text, zone, now); });
}

Instant parse_past_time(const std::string& option, std::string_view text, const Zone& zone, Instant now) {
  try {
    return now - parse_duration(text);
  } catch (const InvalidInput&) {
    return parse_time(option, text, zone, now);
  }
}

void Period::declare(Syntax& syntax) {
  syntax.text("--from", "TIME", "The start: ISO 8601, 'now', 'in 2h' or '2h ago'", from_,
              Syntax::Times::required);
  syntax.text("--to", "TIME", "The end, which is left out", to_, Syntax::Times::required);
}

std::pair<Instant, Instant> Period::read(const Zone& zone, Instant now) const {
  const Instant from = parse_time("--from", from_, zone, now);
  const Instant to = parse_time("--to", to_, zone, now);
  if (to <= from) throw InvalidInput(fmt::format("--to ({}) must be later than --from ({})", to_, from_));
  return {from, to};
}

Target new_name(const std::string& path, const std::string& service) {
  Target target(path);
  if (target.service.empty()) target.service = service;
  if (!service.empty() && target.service != service) {
    throw InvalidInput(fmt::format("'{}' is not in the service '{}'", path, service));
  }
  return target;
}

}  // namespace detent::cli
