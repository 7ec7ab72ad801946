#include "file_versions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <unordered_set>

#include "base/machine.hpp"
#include "base/utf8.hpp"
#include "machine_zone.hpp"
#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

constexpr std::size_t most_versions = 1000;
constexpr std::size_t most_hosts = 1000;
constexpr std::size_t most_removals = 10;

/// A version in the making, to which definitions are added in any order.
class VersionSum {
 public:
  void add(std::string_view kind, std::string_view name, Fingerprint print) {
    sum_ += static_cast<std::uint64_t>(Digest().add(kind, print).add("name", name).value());
  }
  void add(std::span<const Trigger> triggers) {
    for (const Trigger& trigger : triggers) add("trigger", trigger.name, fingerprint(trigger));
  }
  Version of(std::string_view service) const {
    return Digest().add("service", service).add("sum", std::to_string(sum_)).value();
  }

 private:
  std::uint64_t sum_ = 0;
};

constexpr std::string_view columns =
    "name, file, load_error, revision, version, zone, replaced_versions, loaded_on, last_removal";

ServiceRow service_in(Values row) {
  ServiceRow service;
  const Values rest = read_cells(row, std::tie(service.name, service.file, service.load_error,
                                               service.revision, service.version, service.zone));
  std::istringstream replaced{std::string(rest[0].text())};
  for (Version version = 0; replaced >> version;) service.replaced.push_back(version);
  decode_params("loaded_on", rest[1].text(), service.loaded_on);
  decode_params("last_removal", rest[2].text(), service.removals);
  return service;
}

enum class Sharing { has_no_tasks, none, some };

Sharing shared_tasks(Transaction& transaction, const Declaration& declaration, const std::string& service) {
  std::unordered_set<std::string_view> given;
  for (const Task& task : declaration.tasks) given.insert(task.name);
  Sharing sharing = Sharing::has_no_tasks;
  transaction.db().query(
      "SELECT name FROM detent_tasks WHERE service = ?1 AND origin = 'declared'", {service}, [&](Values row) {
        sharing = std::max(sharing, given.contains(row[0].text()) ? Sharing::some : Sharing::none);
      });
  return sharing;
}

bool was_loaded_here(Transaction& transaction, const ServiceRow& service, const std::string& path) {
  if (const auto here = service.loaded_on.find(host_name()); here != service.loaded_on.end())
    return here->second == path;
  // Format 1 noted the machine only with each task.
  return service.loaded_on.empty() && service.file == path &&
         transaction.db().integer(
             "SELECT id FROM detent_tasks WHERE service = ?1 AND origin = 'declared' AND declared_on = ?2 "
             "LIMIT 1",
             {service.name, host_name()});
}

/// Whether the file is the one that declared `other`, and now names another service.
bool renames(Transaction& transaction, const Declaration& declaration, const ServiceRow& other,
             const Loader& loader) {
  const std::string path = as_text(declaration.file);
  const bool is_served = loader.served_by_others.contains(other.lineage());
  const auto shares = [&] { return shared_tasks(transaction, declaration, other.name) == Sharing::some; };
  // A machine that is given other work leaves the service to the nodes that still serve it.
  if (was_loaded_here(transaction, other, path)) return !is_served || shares();
  // SQLite has one machine, whose name may change, as a container's does.
  return !transaction.session().database.liveness().has_leases() && other.file == path && !is_served &&
         shares();
}

}  // namespace

FileVersion version_of(const Declaration& declaration) {
  VersionSum as_read;
  for (const NamedCalendar& calendar : declaration.calendars)
    as_read.add("calendar", calendar.name, fingerprint(calendar));
  VersionSum content = as_read;
  as_read.add(declaration.triggers);
  if (declaration.written_periods.empty()) {
    content = as_read;
  } else {
    content.add(TriggersReadIn(declaration, "UTC").get());
  }
  const std::filesystem::path folder = std::filesystem::path(declaration.file).parent_path();
  for (Task task : declaration.tasks) {
    as_read.add("task", task.name, fingerprint(task));
    const std::string within = std::filesystem::path(task.dir).lexically_relative(folder);
    if (!within.empty() && !within.starts_with("..")) task.dir = within;
    content.add("task", task.name, fingerprint(task));
  }
  return {content.of(declaration.service), as_read.of(declaration.service)};
}

Version version_in_store(Transaction& transaction, const std::string& service) {
  VersionSum sum;
  transaction.db().query(R"(
SELECT 'task', name, fingerprint FROM detent_tasks WHERE service = ?1 AND origin = 'declared' UNION ALL
SELECT 'trigger', name, fingerprint FROM detent_triggers WHERE service = ?1 AND origin = 'declared' UNION ALL
SELECT 'trigger', '', fingerprint FROM detent_triggers WHERE service = ?1 AND origin = 'unnamed' UNION ALL
SELECT 'calendar', name, declared_as FROM detent_calendars WHERE service = ?1 AND declared_as <> 0)",
                         {service},
                         [&](Values row) { sum.add(row[0].text(), row[1].text(), row[2].integer()); });
  return sum.of(service);
}

ServiceRow ServiceRow::read(Transaction& transaction, const std::string& name) {
  ServiceRow service{.name = name};
  transaction.db().query(fmt::format("SELECT {} FROM detent_services WHERE name = ?1", columns), {name},
                         [&](Values row) { service = service_in(row); });
  return service;
}

std::vector<ServiceRow> ServiceRow::with_files(Transaction& transaction) {
  std::vector<ServiceRow> services;
  transaction.db().query(
      fmt::format("SELECT {} FROM detent_services WHERE file IS NOT NULL ORDER BY name", columns), {},
      [&](Values row) { services.push_back(service_in(row)); });
  return services;
}

void ServiceRow::save(Transaction& transaction) const {
  transaction.db().query(
      fmt::format("INSERT INTO detent_services ({}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) "
                  "ON CONFLICT (name) DO UPDATE SET file = ?2, load_error = ?3, revision = ?4, version = ?5, "
                  "zone = ?6, replaced_versions = ?7, loaded_on = ?8, last_removal = ?9",
                  columns),
      {name, file, load_error, revision, version, zone, fmt::to_string(fmt::join(replaced, " ")),
       encode_params(loaded_on), encode_params(removals)});
}

bool ServiceRow::has_replaced(const FileVersion& other) const {
  return other.content != version && std::ranges::any_of(replaced, [&](Version old) {
           return old == other.content || old == other.as_read;
         });
}

void ServiceRow::note_replaced(Version old) {
  if (old == 0 || std::ranges::count(replaced, old) != 0) return;
  if (replaced.size() == most_versions) replaced.erase(replaced.begin() + 1);  // The first is the lineage.
  replaced.push_back(old);
}

void ServiceRow::note_loaded_here(const std::string& path) {
  if (loaded_on.size() >= most_hosts) loaded_on.erase(loaded_on.begin());
  loaded_on[as_text(host_name())] = as_text(path);
}

bool serves(const HeldFiles& files, Version lineage) {
  return lineage != 0 &&
         std::ranges::any_of(files, [&](const auto& one) { return one.second.lineage == lineage; });
}

FileVerdict judge_file(Transaction& transaction, const Declaration& declaration, const FileVersion& version,
                       const ServiceRow& service, const Loader& loader) {
  using enum FileVerdict::Kind;
  FileVerdict verdict;
  for (ServiceRow& other : ServiceRow::with_files(transaction)) {
    const bool is_replaced = other.has_replaced(version);
    const bool is_served =
        loader.served_by_others.contains(other.lineage()) || serves(loader.files, other.lineage());
    // To go back from the version in force is a rollback. To arrive at an old one is only to lag.
    const auto held = loader.files.find(other.name);
    const bool is_rollback =
        loader.insists || (held != loader.files.end() && held->second.version == other.version);
    if (is_replaced && is_served && !is_rollback) return {outdated, {std::move(other)}};
    if (other.name != service.name && (is_replaced || renames(transaction, declaration, other, loader)))
      verdict.former.push_back(std::move(other));
  }
  if (service.file.empty() || service.version == version.content || service.has_replaced(version) ||
      serves(loader.files, service.lineage()))
    return verdict;
  const Sharing sharing = shared_tasks(transaction, declaration, service.name);
  if (sharing == Sharing::none && loader.served_by_others.contains(service.lineage())) return {stranger, {}};
  if (sharing != Sharing::some) verdict.kind = takes_over;
  return verdict;
}

std::string file_problem(std::string_view node, std::string_view service, const HeldFile& file,
                         std::span<const ServiceRow> services, Instant now) {
  const auto served = std::ranges::find(services, file.lineage, &ServiceRow::lineage);
  if (file.lineage == 0 || served == services.end()) {
    return fmt::format(
        "{} on node {} is not applied, and the node runs none of the service's commands: it shares no task "
        "with "
        "the file in force for service '{}'. Give it a service of its own with <tasks service=\"NAME\">, or "
        "stop "
        "the other file's nodes and reload it",
        file.path, node, service);
  }
  if (served->version != file.version) {
    return fmt::format(
        "{} on node {} is not applied: a later version of service '{}' has replaced it, and the node serves "
        "that "
        "one. Update the file, or roll back to it by sending the node SIGHUP",
        file.path, node, served->name);
  }
  if (served->zone.empty() || zones_agree(served->zone, file.zone, now)) return "";
  return fmt::format(
      "node {} is in zone {}, but the timers of {} that name no zone stay in {}. Choose one with "
      "<tasks zone=\"NAME\">",
      node, file.zone, file.path, served->zone);
}

void note_removal(ServiceRow& service, const RemovalNote& note) {
  if (service.removals.size() >= most_removals) service.removals.erase(service.removals.begin());
  service.removals[fmt::format("{:019} {}", note.revision, as_text(note.loader))] = as_text(note.text);
}

std::map<std::string, std::vector<RemovalNote>> read_removals(Transaction& transaction) {
  std::map<std::string, std::vector<RemovalNote>> notes;
  transaction.db().query(
      "SELECT name, last_removal FROM detent_services WHERE last_removal IS NOT NULL", {}, [&](Values row) {
        Params removals;
        decode_params("last_removal", row[1].text(), removals);
        for (const auto& [key, text] : removals) {
          notes[std::string(row[0].text())].push_back({std::stoll(key), key.substr(key.find(' ') + 1), text});
        }
      });
  return notes;
}

}  // namespace detent::store
