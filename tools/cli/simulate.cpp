#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/words.hpp"

#include <detent/scheduler.hpp>
#include <detent/tasks_file.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace detent::cli {
namespace {

/// From the first, up to the second.
struct Stretch {
  Instant from;
  Instant to;
};

/// Shows a simulation's decisions as they come, or counts them for a summary.
class Chronicle {
 public:
  struct Form {
    bool json = false;
    bool summary = false;
    MisfireLimits limits;
  };

  Chronicle(const Form& form, const Zone& zone) : form_(form), zone_(zone) {}

  /// Gives the trigger a line in the summary even if it never fires.
  void expect(const std::string& trigger, const std::string& task) { tallies_[trigger].task = task; }

  void record(const Run& run, Instant now) {
    const bool skipped = run.status == RunStatus::skipped;
    const std::string rule = run.rule.empty() ? std::string(to_string(MisfireRule::grace)) : run.rule;
    const std::int64_t times = skipped ? run.missed : 1;
    Tally& tally = tallies_[run.trigger];
    (skipped ? tally.skipped : tally.runs) += times;
    (skipped ? tally.skips_by_rule : tally.runs_by_rule)[rule] += times;
    if (form_.summary) return;
    if (form_.json) {
      print_fields({{"time", format_instant(now, zone_)},
                    {"trigger", run.trigger},
                    {"task", run.task},
                    {"action", skipped ? "skip" : "run"},
                    {"rule", rule},
                    {"scheduled_time", format_instant(run.scheduled_time, zone_)},
                    {"missed", run.missed}});
      return;
    }
    timeline_.add({format_local(now, zone_),
                   skipped ? Table::Cell("skip", Colour::yellow) : Table::Cell("run", Colour::green),
                   run.trigger, rule, detail(run, rule, now)});
  }

  void mark(Instant time, std::string_view event) {
    if (!form_.json && !form_.summary) timeline_.add({format_local(time, zone_), {event, Colour::red}});
  }

  void finish() {
    timeline_.print();
    if (form_.summary) summarise();
    if (form_.json) return;
    std::int64_t runs = 0;
    std::int64_t skipped = 0;
    for (const auto& [trigger, tally] : tallies_) {
      runs += tally.runs;
      skipped += tally.skipped;
    }
    say("");
    say(fmt::format("{}; {} skipped.", counted(runs, "run"), counted(skipped, "time")));
  }

 private:
  struct Tally {
    std::string task;
    std::int64_t runs = 0;
    std::int64_t skipped = 0;
    std::map<std::string, std::int64_t> runs_by_rule;
    std::map<std::string, std::int64_t> skips_by_rule;
  };

  std::string detail(const Run& run, const std::string& rule, Instant now) const {
    const bool skipped = run.status == RunStatus::skipped;
    if (!skipped && run.scheduled_time >= now) return {};
    const std::string reason = rule_words(rule, form_.limits);
    return fmt::format("{} {}{}{}", skipped ? counted(run.missed, "time") + " from" : "for",
                       format_local(run.scheduled_time, zone_), reason.empty() ? "" : ": ", reason);
  }

  void summarise() const {
    Table table({"TRIGGER", "TASK", "RUNS", "SKIPPED", "BY RULE"});
    for (const auto& [trigger, tally] : tallies_) {
      std::vector<std::string> parts;
      parts.reserve(tally.runs_by_rule.size() + tally.skips_by_rule.size());
      for (const auto& [rule, n] : tally.runs_by_rule) parts.push_back(fmt::format("{} ran by {}", n, rule));
      for (const auto& [rule, n] : tally.skips_by_rule)
        parts.push_back(fmt::format("{} skipped by {}", n, rule));
      const std::string rules = fmt::to_string(fmt::join(parts, ", "));
      if (form_.json) {
        print_fields({{"trigger", trigger},
                      {"task", tally.task},
                      {"runs", tally.runs},
                      {"skipped", tally.skipped},
                      {"rules", rules}});
      } else {
        table.add({trigger, tally.task, tally.runs, tally.skipped, rules});
      }
    }
    table.print();
  }

  Form form_;
  Zone zone_;
  Table timeline_{{"TIME", "ACTION", "TRIGGER", "RULE", "DETAIL"}};
  std::map<std::string, Tally> tallies_;
};

/// The zone of the file's timers if they agree, and otherwise the machine's.
Zone shared_zone(const std::vector<Trigger>& triggers) {
  const bool agree =
      std::ranges::adjacent_find(triggers, std::not_equal_to(), &Trigger::zone) == triggers.end();
  return agree && !triggers.empty() && !triggers[0].zone.empty() ? Zone::named(triggers[0].zone)
                                                                 : Zone::local();
}

Stretch parse_outage(const std::string& text, const Zone& zone, Instant now) {
  // A date may be written with slashes too, so the one in the middle parts the two times.
  const auto slashes = std::ranges::count(text, '/');
  if (slashes % 2 == 0) throw InvalidInput(fmt::format("--down: '{}' is not FROM/TO", text));
  std::size_t middle = text.find('/');
  for (auto before = slashes / 2; before > 0; --before) middle = text.find('/', middle + 1);
  const Stretch outage{parse_time("--down", text.substr(0, middle), zone, now),
                       parse_time("--down", text.substr(middle + 1), zone, now)};
  if (outage.to <= outage.from)
    throw InvalidInput(fmt::format("--down: '{}' must end after it starts", text));
  return outage;
}

class SimulateCommand : public Command {
 public:
  About about() const override {
    return {"simulate",
            "Show what a tasks.xml would do over a period, running no job",
            {"detent simulate tasks.xml --from now --to 'in 7d' --summary",
             "detent simulate tasks.xml --from 2027-03-01 --to 2027-03-02 \\\n"
             "      --down 2027-03-01T02:00/2027-03-01T05:00"}};
  }

  void declare(Syntax& syntax) override {
    syntax.argument("FILE", "The file (default: tasks.xml)", file_, Syntax::Times::optional);
    period_.declare(syntax);
    syntax.value(
        "--down", "FROM/TO", "An outage, with no scheduler running; may be repeated",
        [this](const std::string& text) { down_.push_back(text); }, Syntax::Times::repeated);
    syntax.flag("--summary", "Show counts for each trigger in place of the timeline", form_.summary);
    declare_zone(syntax, "Read and show times in this zone (default: the timers' own)", zone_);
    declare_misfire_limits(syntax, form_.limits);
    declare_json(syntax, form_.json);
  }

  Exit execute() override {
    const Declaration declaration = from_file([&] { return read_tasks_file(file_); });
    const Zone zone = zone_ ? *zone_ : shared_zone(declaration.triggers);
    const Instant now = std::chrono::floor<std::chrono::seconds>(Clock().now());
    const auto [from, to] = period_.read(zone, now);
    const auto outages = read_outages(zone, now, {from, to});

    Chronicle chronicle(form_, zone);
    const auto names = trigger_names(declaration);
    for (std::size_t i = 0; i < names.size(); ++i) chronicle.expect(names[i], declaration.triggers[i].task);
    simulate(declaration, {from, to}, outages, chronicle);
    chronicle.finish();
    return Exit::success;
  }

 private:
  /// In order, within the period, and merged where they touch.
  std::vector<Stretch> read_outages(const Zone& zone, Instant now, const Stretch& period) const {
    std::vector<Stretch> given;
    for (const auto& text : down_) {
      const Stretch outage = parse_outage(text, zone, now);
      if (outage.to <= period.from || outage.from >= period.to) {
        remark(fmt::format("The outage {} is outside the period.", text));
      } else {
        given.push_back({std::max(outage.from, period.from), std::min(outage.to, period.to)});
      }
    }
    std::ranges::sort(given, {}, &Stretch::from);
    std::vector<Stretch> merged;
    for (const Stretch& outage : given) {
      if (merged.empty() || outage.from > merged.back().to) merged.push_back(outage);
      merged.back().to = std::max(merged.back().to, outage.to);
    }
    return merged;
  }

  void simulate(const Declaration& declaration, const Stretch& period, const std::vector<Stretch>& outages,
                Chronicle& chronicle) const {
    const auto clock = std::make_shared<ManualClock>(period.from);
    Scheduler scheduler(":memory:", {.misfire = form_.limits,
                                     .history = {.age = std::chrono::hours(1), .runs_per_trigger = 10},
                                     .clock = clock,
                                     .dry_run = true});
    scheduler.listen({.finished = [&](const Run& run) { chronicle.record(run, clock->now()); }});
    scheduler.load(declaration);
    // Loading itself skips what is long past, and no listener hears of that.
    for (const Run& run :
         scheduler.runs({.statuses = {RunStatus::skipped}, .after = 0, .limit = INT32_MAX})) {
      chronicle.record(run, period.from);
    }

    const auto run_before = [&](Instant end) {
      // In steps, so that a long simulation ends soon after its output fails.
      while (clock->now() < end) {
        scheduler.run_until(std::min(end, clock->now() + std::chrono::days(30)) - Duration(1));
        clock->advance(Duration(1));
        flush_output();
      }
    };
    for (const Stretch& outage : outages) {
      run_before(outage.from);
      scheduler.shutdown();
      chronicle.mark(outage.from, "down");
      clock->advance(outage.to - clock->now());
      if (outage.to < period.to) chronicle.mark(outage.to, "up");
    }
    run_before(period.to);
  }

  std::string file_ = "tasks.xml";
  Period period_;
  std::vector<std::string> down_;
  std::optional<Zone> zone_;
  Chronicle::Form form_;
};

}  // namespace

void add_simulate(Commands& commands) { commands.push_back(std::make_unique<SimulateCommand>()); }

}  // namespace detent::cli
