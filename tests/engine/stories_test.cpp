// Random stories about what the simulation's nodes lack: zones that change, and files that differ.

#include <numeric>
#include <random>
#include <set>

#include "files.hpp"
#include "zones.hpp"

namespace detent::test {
namespace {

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : random_(seed) {}
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  Duration up_to(Duration most) { return Duration(random_() % most.count()); }

 private:
  std::mt19937 random_;
};

std::uint32_t stories() {
  const char* count = std::getenv("DETENT_STORIES");
  return count != nullptr ? static_cast<std::uint32_t>(std::stoul(count)) : 20;
}

/// Timers for local noon, in zones that stay within five hours of UTC, so that a run's UTC date is its day.
class ZoneStory {
 public:
  explicit ZoneStory(std::uint32_t seed) : dice_(seed) { start(); }

  void step() {
    switch (dice_.below(8)) {
      case 0:
      case 1:
        town_ = any_offset();
        tzdata_.install(fmt::format("TST{}", -town_.count()), fmt::format("{}a", ++release_));
        rig_.clock->advance(1s);
        break;
      case 2:
        other_.reset();
        rig_.restart_after(dice_.up_to(3h));
        if (!is_postgres(rig_)) machine_ = any_offset();
        zone_.set(
            fmt::format("{:+03}:00", is_postgres(rig_) ? any_offset().count() : machine_.count()).c_str());
        start();
        break;
      case 3:
        other_ = other_ ? nullptr : rig_.node("other");
        break;
      case 4:
        backfill();
        break;
      default:
        rig_->run_for(dice_.up_to(dice_.below(2) == 0 ? 20h : 5h));
    }
    if (other_) other_->run_due();
    rig_->run_due();
  }

  /// Each day has run once, and the timers are at noon by the present rules.
  void check_end() {
    rig_->run_for(48h);
    for (const std::string name : {"daily", "cron", "spread", "here", "once"}) {
      CAPTURE(name);
      std::vector<int> days;
      for (const Run& run : rig_->runs({.target = name, .statuses = {RunStatus::succeeded}, .after = 0}))
        days.push_back(static_cast<int>((run.scheduled_time - utc("2027-03-01")) / 24h));
      std::vector<int> expected(std::max<std::size_t>(days.size(), 2));
      std::iota(expected.begin(), expected.end(), 0);
      if (name == "once") expected = {2};
      CHECK(fmt::to_string(fmt::join(days, " ")) == fmt::to_string(fmt::join(expected, " ")));
      if (name == "once") continue;
      const Run last = rig_->runs({.target = name, .limit = 1}).at(0);
      CHECK(last.scheduled_time > rig_->now() - 26h);
      CHECK(time_of_day(last.scheduled_time + (name == "here" ? machine_ : town_)) == "12:00:00");
    }
  }

 private:
  std::chrono::hours any_offset() { return std::chrono::hours(dice_.below(11) - 5); }

  void start() {
    std::string text = "<tasks><task name='job' class='record' concurrency='unlimited'/>";
    for (const auto& [attributes, schedule] :
         {std::pair("name='daily' zone='Test/Town'", "daily 12:00"),
          std::pair("name='cron' zone='Test/Town'", "0 12 * * *"),
          std::pair("name='spread' zone='Test/Town' jitter='2h'", "daily 12:00"),
          std::pair("name='once' zone='Test/Town'", "at 2027-03-03 12:00"),
          std::pair("name='here'", "daily 12:00")})
      text +=
          fmt::format("<timer {}><schedule>{}</schedule><task-ref ref='job'/></timer>", attributes, schedule);
    rig_->load(deploy(rig_, "main", text + "</tasks>"));
  }

  /// No day has been missed, so it finds none, or says that it cannot tell.
  void backfill() {
    for (const char* name : {"daily", "spread", "here"}) {
      try {
        CHECK(rig_->backfill(name, utc("2027-03-01"), rig_->now()).empty());
      } catch (const Conflict& refusal) {
        CHECK(std::string(refusal.what()) == Has("the schedule has changed"));
      }
    }
  }

  Dice dice_;
  Tzdata tzdata_;
  MachineZone zone_{"UTC"};
  Rig rig_{{}, "2027-03-01T01:00:00Z"};
  std::unique_ptr<Scheduler> other_;
  std::chrono::hours town_{};
  std::chrono::hours machine_{};
  int release_ = 2030;
};

/// Two teams' files, which both omit `service`, on three nodes.
class FileStory {
 public:
  explicit FileStory(std::uint32_t seed) : dice_(seed) {}

  void step() {
    const std::string name = fmt::format("n{}", dice_.below(3));
    const auto found = nodes_.find(name);
    if (found == nodes_.end()) {
      const File file{dice_.below(3) == 0 ? Team::reports : Team::shop, dice_.below(4)};
      load(nodes_[name] = {.file = file}, false);
      nodes_[name].scheduler = node_with(rig_, name, text_of(file));
    } else if (Node& node = found->second; dice_.below(3) == 0) {
      nodes_.erase(found);
    } else if (dice_.below(3) == 0) {
      load(node, true);
      node.scheduler->reload();
    } else if (const File edited{node.file.first, dice_.below(4)}; edited != node.file) {
      load(node, std::exchange(node.file, edited) == in_force_);
      deploy(rig_, name, text_of(edited));
    }
    rig_.clock->advance(1s);
    for (auto& [unused, node] : nodes_) node.scheduler->run_due();

    std::vector<std::string> expected;
    for (const std::string_view task : tasks_of(in_force_.value()))
      expected.push_back(fmt::format("default/{}", task));
    REQUIRE(in_force(rig_) == fmt::to_string(fmt::join(expected, " ")));
  }

 private:
  enum class Team { shop, reports };
  using File = std::pair<Team, int>;  ///< The number says which two further tasks it has.
  struct Node {
    File file;
    bool serves = false;
    std::unique_ptr<Scheduler> scheduler;
  };

  static std::vector<std::string_view> tasks_of(File file) {
    const auto all = file.first == Team::shop ? std::array{"a", "b", "c"} : std::array{"x", "y", "z"};
    std::vector<std::string_view> tasks{all[0]};
    if (file.second % 2 != 0) tasks.emplace_back(all[1]);
    if (file.second / 2 != 0) tasks.emplace_back(all[2]);
    return tasks;
  }
  static std::string text_of(File file) { return commands("", tasks_of(file)); }

  /// The rule. Only a deliberate load goes back to a version that has been replaced.
  void load(Node& node, bool is_deliberate) {
    const bool is_served = std::ranges::any_of(nodes_, [](const auto& one) { return one.second.serves; });
    if (is_served && node.file.first != in_force_.value().first) return;
    node.serves = true;
    if (is_served && !is_deliberate && node.file != in_force_ && replaced_.contains(node.file)) return;
    if (in_force_) replaced_.insert(*in_force_);
    if (in_force_ && in_force_->first != node.file.first) replaced_.clear();
    in_force_ = node.file;
  }

  Dice dice_;
  Rig rig_;
  std::map<std::string, Node> nodes_;
  std::optional<File> in_force_;
  std::set<File> replaced_;
};

}  // namespace

TEST_CASE("each day runs once, however zones change") {
  for (std::uint32_t seed = 1; seed <= stories(); ++seed) {
    CAPTURE(seed);
    ZoneStory story(seed);
    for (int step = 0; step < 25; ++step) story.step();
    story.check_end();
  }
}

TEST_CASE("a file erases another only by the rule, however nodes come and go") {
  for (std::uint32_t seed = 1; seed <= stories(); ++seed) {
    CAPTURE(seed);
    FileStory story(seed);
    for (int step = 0; step < 25; ++step) {
      CAPTURE(step);
      story.step();
    }
  }
}

}  // namespace detent::test
