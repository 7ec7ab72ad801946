#include "declare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_set>

#include "base/utf8.hpp"
#include "calendars.hpp"
#include "check.hpp"
#include "put.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/next_time.hpp"
#include "store/model/timer_names.hpp"
#include "store/operations/remove.hpp"

namespace detent::store {
namespace {

struct Declared {
  Id id = 0;
  Fingerprint fingerprint = 0;
};
using DeclaredByName = std::unordered_map<std::string, Declared>;

DeclaredByName read_declared(Transaction& transaction, std::string_view sql, const std::string& service) {
  DeclaredByName declared;
  transaction.db().query(sql, {service}, [&](Values row) {
    declared.emplace(row[0].text(), Declared{row[1].integer(), row[2].integer()});
  });
  return declared;
}

/// Returns which of `given` are new or changed, and leaves in `declared` those that are no longer given.
template <class Definition, class NameOf>
std::vector<std::size_t> compare(std::string_view what, const std::vector<Definition>& given, NameOf name_of,
                                 DeclaredByName& declared) {
  std::vector<std::size_t> changed;
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_set<std::string_view> seen(given.size(), &memory);
  for (std::size_t index = 0; index < given.size(); ++index) {
    const std::string& name = name_of(index);
    if (!seen.insert(name).second) throw InvalidInput(fmt::format("two {}s are called '{}'", what, name));
    const auto old = declared.extract(name);
    if (!old || old.mapped().fingerprint != fingerprint(given[index])) changed.push_back(index);
  }
  return changed;
}

std::vector<Id> ids_of(const DeclaredByName& declared) {
  std::vector<Id> ids;
  ids.reserve(declared.size());
  for (const auto& [name, one] : declared) ids.push_back(one.id);
  return distinct(std::move(ids));
}

void plan_triggers(Transaction& transaction, const Declaration& declaration, DeclarationPlan& plan) {
  DeclaredByName declared;
  std::vector<KnownTimer> known;
  transaction.db().query(
      "SELECT d.name, d.id, d.fingerprint, d.origin, k.name, d.schedule "
      "FROM detent_triggers d JOIN detent_tasks k ON k.id = d.task_id "
      "WHERE d.origin <> 'added' AND d.service = ?1 ORDER BY d.id",
      {declaration.service}, [&](Values row) {
        Origin origin{};
        read_cell(row[3], origin);
        if (origin != Origin::dropped)
          declared.emplace(row[0].text(), Declared{row[1].integer(), row[2].integer()});
        if (origin == Origin::declared) return;
        known.push_back({std::string(row[0].text()), std::string(row[4].text()), std::string(row[5].text()),
                         row[2].integer(), origin == Origin::dropped});
      });
  const TriggersReadIn triggers(declaration, plan.zone.from);
  plan.trigger_names = name_triggers(triggers.get(), known);
  plan.changed_triggers = compare(
      "trigger", triggers.get(), [&](std::size_t index) -> auto& { return plan.trigger_names[index]; },
      declared);
  plan.dropped_triggers = ids_of(declared);
}

/// On one machine, timers follow its zone. Several machines may disagree, so there the first one's stays.
ZoneMove plan_zone(Transaction& transaction, const Declaration& declaration, const ServiceRow& service) {
  if (declaration.file.empty() || !has_zoneless_timer(declaration)) return {};
  const bool is_inferred = service.zone.empty();
  std::string from = is_inferred ? infer_zone(transaction, declaration) : service.zone;
  const std::string& local = Zone::local().name();
  if (from.empty()) return {local, local};
  if (transaction.session().database.liveness().has_leases()) return {from, from};
  return {from, local, is_inferred};
}

/// Such as `task a, timer b and 3 more`. Nothing, if the plan drops nothing.
std::string dropped_names(Transaction& transaction, const DeclarationPlan& plan) {
  constexpr std::size_t most_of_each = 20;
  std::vector<std::string> names;
  const auto first = [&](const auto& all) {
    return std::span(all).first(std::min(all.size(), most_of_each));
  };
  for (const Id id : first(plan.dropped_tasks)) {
    const TaskRow& row = *transaction.tasks().get(id);
    names.push_back(
        fmt::format("task {}{}", row.task.name, row.is_retiring ? " (once its waiting work ends)" : ""));
  }
  transaction.triggers().for_each(first(plan.dropped_triggers),
                                  [&](const TriggerRow& row) { names.push_back("timer " + row.name); });
  for (const std::string& name : first(plan.dropped_calendars)) names.push_back("calendar " + name);
  const std::size_t more =
      plan.dropped_tasks.size() + plan.dropped_triggers.size() + plan.dropped_calendars.size() - names.size();
  return fmt::format("{}{}", fmt::join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : "");
}

void drop(Transaction& transaction, const DeclarationPlan& plan) {
  const std::vector<Id> dropped_tasks = distinct(plan.dropped_tasks);
  transaction.triggers().for_each(plan.dropped_triggers, [&](TriggerRow& row) {
    skip_overdue(transaction, row, rule::removed);
    if (std::ranges::binary_search(dropped_tasks, row.task_id)) record_discard(transaction, row);
    remove_trigger(transaction, row);
    row.details->origin = Origin::dropped;
    transaction.triggers().save(row);
  });
  transaction.tasks().preload(plan.dropped_tasks);
  for (const Id id : plan.dropped_tasks) {
    TaskRow row = *transaction.tasks().get(id);
    row.origin = Origin::dropped;
    retire_task(transaction, std::move(row));
  }
  cancel_inactive(transaction);
}

void put_changed_triggers(Transaction& transaction, const Declaration& declaration,
                          const DeclarationPlan& plan, ChangeCount& count) {
  const TriggersReadIn given(declaration, plan.zone.to);
  // A put would give a timer this machine's zone, so any other is written into a copy.
  const bool is_elsewhere = !plan.zone.to.empty() && plan.zone.to != Zone::local().name();
  std::deque<Trigger> copies;
  std::unordered_map<std::string_view, Fingerprint> as_declared;
  std::vector<Placed> triggers;
  triggers.reserve(plan.changed_triggers.size());
  for (const std::size_t index : plan.changed_triggers) {
    const Trigger* trigger = &given.get()[index];
    if (is_elsewhere && trigger->zone.empty()) {
      as_declared[plan.trigger_names[index]] = fingerprint(*trigger);
      copies.emplace_back(*trigger).zone = plan.zone.to;
      trigger = &copies.back();
    }
    triggers.push_back({trigger, &declaration.service, &plan.trigger_names[index]});
  }
  put_triggers(transaction, triggers, Put::declare, count);
  if (copies.empty()) return;

  std::vector<Id> ids;
  transaction.db().query("SELECT name, id FROM detent_triggers WHERE service = ?1 AND origin <> 'added'",
                         {declaration.service}, [&](Values row) {
                           if (as_declared.contains(row[0].text())) ids.push_back(row[1].integer());
                         });
  transaction.triggers().for_each(distinct(std::move(ids)), [&](TriggerRow& row) {
    row.details->fingerprint = as_declared.at(row.name);
    transaction.triggers().save(row);
  });
}

/// Carries out the plan and adds to `load`. It changes `row`, and leaves saving it to the caller.
void carry_out(Transaction& transaction, const Declaration& declaration, const DeclarationPlan& plan,
               const Loader& loader, ServiceRow& row, Load& load) {
  const std::string& service = declaration.service;
  ChangeCount& count = load.count;
  drop(transaction, plan);
  if (const std::string names = dropped_names(transaction, plan); !names.empty()) {
    load.notes.push_back(
        fmt::format("{} by {} removed from service '{}': {}",
                    declaration.file.empty() ? "a declaration" : "a load of " + as_text(declaration.file),
                    loader.name, service, names));
    note_removal(row, {plan.revision + 1, loader.name, load.notes.back()});
    transaction.feed().announce(Topic::service, 0);
  }
  count.removed +=
      std::ssize(plan.dropped_tasks) + std::ssize(plan.dropped_triggers) + std::ssize(plan.dropped_calendars);

  if (plan.zone.from != plan.zone.to || plan.zone.is_inferred) {
    if (const auto moved = move_timers(transaction, declaration, plan.trigger_names, plan.zone)) {
      load.notes.push_back(fmt::format("the machine's zone is now {}; {} timer{} of service '{}' moved to it",
                                       plan.zone.to, moved, moved == 1 ? "" : "s", service));
    }
  }
  row.zone = plan.zone.to;

  for (const std::string& name : plan.dropped_calendars) transaction.calendars().erase(service, name);
  for (const std::size_t index : plan.changed_calendars) {
    store_calendar(transaction, service, declaration.calendars[index], Put::declare, count);
  }
  std::vector<Task> tasks;
  for (const std::size_t index : plan.changed_tasks)
    tasks.emplace_back(declaration.tasks[index]).service = service;
  const std::vector<Id> commands = put_tasks(transaction, tasks, Put::declare, count);
  put_changed_triggers(transaction, declaration, plan, count);
  validate_triggers_params(transaction, commands);
  if (!plan.changed_calendars.empty() || !plan.dropped_calendars.empty())
    apply_calendars(transaction, service);
}

/// The version in force. A service that format 1 loaded has none stored.
Version version_in_force(Transaction& transaction, const ServiceRow& row) {
  return row.version != 0 || row.file.empty() ? row.version : version_in_store(transaction, row.name);
}

/// A file that now names another service must not leave its timers running under the old name too. Its
/// versions pass to the new name, so that a node which starts with the old one is known to be outdated.
void drop_former_service(Transaction& transaction, ServiceRow former, const std::string& file,
                         const Loader& loader, ServiceRow& successor, Load& load) {
  for (const Version old : former.replaced) successor.note_replaced(old);
  successor.note_replaced(version_in_force(transaction, former));
  const Declaration nothing{.service = former.name, .file = file};
  carry_out(transaction, nothing, plan_declaration(transaction, nothing), loader, former, load);
  ServiceRow{.name = former.name, .revision = former.revision + 1, .removals = former.removals}.save(
      transaction);
  transaction.feed().announce(Topic::service, 0);
}

}  // namespace

DeclarationPlan plan_declaration(Transaction& transaction, const Declaration& declaration) {
  validate_name("service", declaration.service);
  DeclarationPlan plan;
  const ServiceRow service = ServiceRow::read(transaction, declaration.service);
  plan.revision = service.revision;
  if (declaration.file.empty() && !service.file.empty()) {
    throw Conflict(
        fmt::format("service '{}' is declared by a tasks.xml; change it there", declaration.service));
  }
  if (!declaration.file.empty()) plan.version = version_of(declaration);
  plan.zone = plan_zone(transaction, declaration, service);

  auto tasks = read_declared(
      transaction,
      "SELECT name, id, fingerprint FROM detent_tasks WHERE service = ?1 AND origin = 'declared'",
      declaration.service);
  plan.changed_tasks = compare(
      "task", declaration.tasks, [&](std::size_t index) -> auto& { return declaration.tasks[index].name; },
      tasks);
  plan.dropped_tasks = ids_of(tasks);

  auto calendars = read_declared(
      transaction,
      "SELECT name, 0, declared_as FROM detent_calendars WHERE service = ?1 AND declared_as <> 0",
      declaration.service);
  plan.changed_calendars = compare(
      "calendar", declaration.calendars,
      [&](std::size_t index) -> auto& { return declaration.calendars[index].name; }, calendars);
  for (const auto& [name, unused] : calendars) plan.dropped_calendars.push_back(name);

  plan_triggers(transaction, declaration, plan);
  return plan;
}

Load load_declaration(Transaction& transaction, const Declaration& declaration, const DeclarationPlan& plan,
                      const Loader& loader) {
  const ServiceRow old = ServiceRow::read(transaction, declaration.service);
  if (old.revision != plan.revision)
    return load_declaration(transaction, declaration, plan_declaration(transaction, declaration), loader);

  Load load{.file = {.path = as_text(declaration.file),
                     .version = plan.version.content,
                     .zone = Zone::local().name()}};
  FileVerdict verdict = declaration.file.empty()
                            ? FileVerdict()
                            : judge_file(transaction, declaration, plan.version, old, loader);
  if (verdict.kind == FileVerdict::Kind::stranger) return load;
  if (verdict.kind == FileVerdict::Kind::outdated) {
    ServiceRow& in_force = verdict.former.front();
    // A node that was serving has mended its file, if it had broken it.
    if (serves(loader.files, in_force.lineage())) in_force.load_error.clear();
    in_force.note_loaded_here(declaration.file);
    in_force.save(transaction);
    load.file.lineage = in_force.lineage();
    return load;
  }

  ServiceRow row = old;
  if (verdict.kind == FileVerdict::Kind::takes_over) {
    row.replaced.clear();
    row.loaded_on.clear();
  } else if (row.version != plan.version.content) {
    row.note_replaced(version_in_force(transaction, row));
  }
  for (ServiceRow& former : verdict.former)
    drop_former_service(transaction, std::move(former), declaration.file, loader, row, load);
  carry_out(transaction, declaration, plan, loader, row, load);
  row.file = load.file.path;
  row.load_error.clear();
  row.version = plan.version.content;
  if (!row.file.empty()) row.note_loaded_here(row.file);

  ChangeCount& count = load.count;
  count.unchanged = std::ssize(declaration.tasks) + std::ssize(declaration.triggers) +
                    std::ssize(declaration.calendars) - count.added - count.changed;
  if (count.added + count.changed + count.removed > 0 || row != old || old.revision == 0) {
    ++row.revision;
    row.save(transaction);
    // Which nodes serve a service's commands depends on its lineage.
    if (row.lineage() != old.lineage() || row.file != old.file)
      transaction.feed().announce(Topic::service, 0);
  }
  load.is_applied = true;
  load.file.lineage = row.lineage();
  return load;
}

ChangeCount apply_declaration(Transaction& transaction, const Declaration& declaration,
                              const DeclarationPlan& plan) {
  const Loader caller{.name = declaration.file.empty() ? std::string(transaction.actor()) : "a call",
                      .insists = true};
  return load_declaration(transaction, declaration, plan, caller).count;
}

void set_load_error(Transaction& transaction, const std::string& service, const std::string& error) {
  transaction.db().query("UPDATE detent_services SET load_error = ?2 WHERE name = ?1",
                         {service, as_text(error)});
}

}  // namespace detent::store
