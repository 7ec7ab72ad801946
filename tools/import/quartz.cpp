#include "quartz.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace detent::import {
namespace {

using xml::Node;

/// How Quartz tells jobs, or triggers, apart.
struct Key {
  std::string group;
  std::string name;
  bool operator<(const Key& other) const { return std::tie(group, name) < std::tie(other.group, other.name); }
};

struct QuartzJob {
  Key key;
  int line = 0;
  Task task;
};

struct QuartzTrigger {
  Key key;
  int line = 0;
  Key job;
  Timer timer;
};

/// The jobs or the triggers of a file, in order.
template <class Item>
struct Items {
  std::vector<Item> all;
  std::map<Key, std::size_t> index;
  std::map<std::string, int> groups_with_name;
  UniqueNames names;

  /// Detent has no groups, so the group joins the name where the name alone is ambiguous.
  std::string take_name(const Key& key) {
    const bool plain = groups_with_name[key.name] == 1 || key.group == "DEFAULT";
    return names.take(plain ? key.name : key.group + "." + key.name);
  }
};

Key read_key(const Node& node, std::string_view name, std::string_view group) {
  if (node.text_of(name).empty()) throw InvalidInput(fmt::format("<{}> needs a <{}>", node.name, name));
  return {std::string(node.text_of(group).empty() ? "DEFAULT" : node.text_of(group)),
          std::string(node.text_of(name))};
}

bool read_flag(const Node& node, std::string_view name, bool otherwise) {
  const std::string word = lower(node.text_of(name));
  if (word.empty()) return otherwise;
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  throw InvalidInput(fmt::format("{} '{}' is neither true nor false", name, word));
}

Params read_data_map(const Node& node) {
  Params data;
  if (const Node* map = node.find("job-data-map")) {
    for (const Node& entry : map->children) {
      if (entry.name == "entry") data[std::string(entry.text_of("key"))] = entry.text_of("value");
    }
  }
  return data;
}

bool is_native(const Task& task) { return task.class_name.ends_with(".NativeJob"); }

class QuartzReader {
 public:
  explicit QuartzReader(Plan& plan) : plan_(plan) {}

  void read(std::istream& input) {
    const auto start = [this](const Node& root, std::string_view xmlns) {
      if (xmlns.contains("quartznet")) quartz_ = Quartz::dotnet;
      if (root.name == "job-scheduling-data") return;
      plan_.errors.fail(root.line, fmt::format("the root element is <{}>; only the <job-scheduling-data> of "
                                               "Quartz 1.8 and Quartz.NET 2.0 or later can be imported",
                                               root.name));
    };
    const auto take = [this](const Node& element, std::size_t depth) {
      const bool is_item = depth == 2 && (element.name == "job" || element.name == "trigger");
      if (depth == 1 || is_item) plan_.errors.check(element.line, [&] { read_element(element); });
      return depth == 1 || is_item;
    };
    xml::parse(input, {start, take}, plan_.errors);
    plan_.errors.throw_if_any();

    for (QuartzJob& job : jobs_.all) add_job(job);
    for (QuartzTrigger& trigger : triggers_.all) add_trigger(trigger);
  }

 private:
  void read_element(const Node& element) {
    if (element.name == "job") return read_job(element);
    if (element.name == "processing-directives") return read_directives(element);
    if (element.name == "schedule") return note_others(element, {});
    if (element.name == "trigger") {
      for (const Node& kind : element.children) plan_.errors.check(kind.line, [&] { read_trigger(kind); });
    } else if (element.name == "pre-processing-commands") {
      for (const Node& command : element.children) {
        plan_.note(command.line, fmt::format("<{}> is left out: loading tasks.xml removes only what has left "
                                             "the file",
                                             command.name));
      }
    } else {
      note_unknown(element);
    }
  }

  void read_directives(const Node& directives) {
    note_others(directives, {"overwrite-existing-data", "ignore-duplicates",
                             "schedule-trigger-relative-to-replaced-trigger"});
    overwrites_ = read_flag(directives, "overwrite-existing-data", true);
    carries_on_ = read_flag(directives, "schedule-trigger-relative-to-replaced-trigger", false);
    if (!overwrites_) {
      plan_.note(directives.find("overwrite-existing-data")->line,
                 "overwrite-existing-data is left out: a change in tasks.xml always reaches the store");
    }
  }

  void read_job(const Node& node) {
    note_others(node, {"name", "group", "description", "job-class", "job-type", "durability", "durable",
                       "volatility", "recover", "job-data-map"});
    QuartzJob job{read_key(node, "name", "group"), node.line};
    if (node.find("job-type")) quartz_ = Quartz::dotnet;
    const std::string_view type = node.text_of(node.find("job-type") ? "job-type" : "job-class");
    job.task.class_name = trim(type.substr(0, type.find(',')));  // .NET adds the assembly.
    if (job.task.class_name.empty()) throw InvalidInput("<job> needs a <job-class> or <job-type>");
    job.task.description = node.text_of("description");
    job.task.params = read_data_map(node);
    job.task.concurrency = Task::unlimited;
    job.task.recover = read_flag(node, "recover", false);
    keep(jobs_, std::move(job));
  }

  void read_trigger(const Node& node) {
    if (node.name != "simple" && node.name != "cron" && node.name != "calendar-interval" &&
        node.name != "date-interval") {
      return note_unknown(node);
    }
    note_others(node, {"name", "group", "description", "job-name", "job-group", "priority", "calendar-name",
                       "volatility", "job-data-map", "start-time", "start-time-seconds-in-future", "end-time",
                       "misfire-instruction", "repeat-count", "repeat-interval", "repeat-interval-unit",
                       "cron-expression", "time-zone"});
    QuartzTrigger trigger{read_key(node, "name", "group"), node.line,
                          read_key(node, "job-name", "job-group")};
    if (auto timer = read_quartz_trigger(node, quartz_, overwrites_ && !carries_on_, plan_)) {
      trigger.timer = std::move(*timer);
      trigger.timer.trigger.params = read_data_map(node);
      keep(triggers_, std::move(trigger));
    }
  }

  template <class Item>
  void keep(Items<Item>& items, Item item) {
    if (item.key.group != "DEFAULT" && noted_.insert("groups").second) {
      plan_.note(item.line, "groups are left out; a name that several groups use becomes GROUP.NAME");
    }
    const auto [place, added] = items.index.emplace(item.key, items.all.size());
    if (added) {
      ++items.groups_with_name[item.key.name];
      return items.all.push_back(std::move(item));
    }
    Item& earlier = items.all[place->second];
    plan_.note(item.line, fmt::format("'{}' is also defined on line {}; the {} is kept", item.key.name,
                                      earlier.line, overwrites_ ? "later" : "earlier"));
    if (overwrites_) earlier = std::move(item);
  }

  void add_job(QuartzJob& job) {
    Task& task = job.task;
    task.name = jobs_.take_name(job.key);
    if (is_native(task)) {
      // Without a command of its own, the job exists only as its triggers complete it.
      if (task.params.contains("command")) return add_native(task, job.line);
      return plan_.note(job.line, fmt::format("NativeJob '{}' has no command, so only triggers that give one "
                                              "are imported",
                                              job.key.name));
    }
    if (task.class_name.ends_with(".NoOpJob")) {
      task.class_name = "noop";
    } else if (noted_.insert("class " + task.class_name).second) {
      plan_.note(job.line,
                 fmt::format("class {} needs a C++ class of that name, or a <command> or <http> in its "
                             R"(place; set concurrency="1" if it disallows concurrent execution)",
                             task.class_name));
    }
    plan_.add(task, job.line);
  }

  void add_native(Task task, int line) {
    Params data = std::exchange(task.params, {});
    const auto take = [&](const char* key) {
      auto entry = data.extract(key);
      return entry ? entry.mapped() : std::string();
    };
    task.class_name.clear();
    task.command = take("command");
    if (const std::string arguments = take("parameters"); !arguments.empty()) task.command += " " + arguments;
    task.dir = take("workingDirectory");
    take("consumeStreams");  // Output is always kept.

    plan_.note(line, "an exit status other than 0 fails the run, where NativeJob only records it");
    if (lower(take("waitForProcess")) == "false") {
      plan_.note(line, "waitForProcess is left out: the run lasts until the command ends");
    }
    if ((task.command + task.dir).contains(":\\")) {
      plan_.note(line, "the command has a Windows path, and will be run by /bin/sh");
    }
    for (const auto& unused : data)
      plan_.note(line, fmt::format("'{}' is left out: NativeJob ignores it", unused.first));
    plan_.add(std::move(task), line);
  }

  void add_trigger(QuartzTrigger& source) {
    const auto found = jobs_.index.find(source.job);
    if (found == jobs_.index.end()) {
      return plan_.note(source.line,
                        fmt::format("trigger '{}' is left out: its job {}.{} is not in this file",
                                    source.key.name, source.job.group, source.job.name));
    }
    const Task& task = jobs_.all[found->second].task;
    Trigger& trigger = source.timer.trigger;
    trigger.name = triggers_.take_name(source.key);
    trigger.task = task.name;
    if (is_native(task) && (!trigger.params.empty() || !task.params.contains("command"))) {
      // The trigger's data changes the command, and a command belongs to a task.
      Task variant = task;
      for (auto& [key, value] : std::exchange(trigger.params, {})) variant.params[key] = std::move(value);
      if (!variant.params.contains("command")) return;
      variant.name = trigger.task = jobs_.names.take(task.name + "." + trigger.name);
      add_native(std::move(variant), source.line);
    }
    plan_.add(std::move(source.timer), source.line);
  }

  void note_others(const Node& node, std::initializer_list<std::string_view> known) {
    for (const Node& child : node.children) {
      if (!std::ranges::contains(known, child.name)) note_unknown(child);
    }
  }

  void note_unknown(const Node& node) {
    plan_.note(node.line, fmt::format("<{}> is left out: it has no equivalent", node.name));
  }

  Plan& plan_;
  Items<QuartzJob> jobs_;
  Items<QuartzTrigger> triggers_;
  std::set<std::string> noted_;  ///< What is said only once.
  Quartz quartz_ = Quartz::java;
  bool overwrites_ = true;
  bool carries_on_ = false;
};

}  // namespace

void read_quartz(std::istream& input, Plan& plan) { QuartzReader(plan).read(input); }

}  // namespace detent::import
