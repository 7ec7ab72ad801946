#include "declare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_set>

#include "base/utf8.hpp"
#include "calendars.hpp"
#include "put.hpp"
#include "store/firing/complete.hpp"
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
  plan.trigger_names = name_triggers(declaration.triggers, known);
  plan.changed_triggers = compare(
      "trigger", declaration.triggers, [&](std::size_t index) -> auto& { return plan.trigger_names[index]; },
      declared);
  plan.dropped_triggers = ids_of(declared);
}

void read_service(Transaction& transaction, const std::string& service, DeclarationPlan& plan) {
  transaction.db().query(
      "SELECT revision, file, load_error FROM detent_services WHERE name = ?1", {service}, [&](Values row) {
        plan.had_error = !read_cells(row, std::tie(plan.revision, plan.old_file))[0].is_null();
      });
}

void drop(Transaction& transaction, const DeclarationPlan& plan) {
  transaction.triggers().for_each(plan.dropped_triggers, [&](TriggerRow& row) {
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

/// A file that now names another service must not leave its timers running under the old name too.
std::int64_t drop_former_service(Transaction& transaction, const Declaration& declaration) {
  Declaration nothing{.service = "", .file = declaration.file};
  transaction.db().query("SELECT name FROM detent_services WHERE file = ?1 AND name <> ?2",
                         {as_text(declaration.file), declaration.service},
                         [&](Values row) { nothing.service = row[0].text(); });
  if (nothing.service.empty()) return 0;
  const std::int64_t removed =
      apply_declaration(transaction, nothing, plan_declaration(transaction, nothing)).removed;
  transaction.db().query("UPDATE detent_services SET file = NULL, load_error = NULL WHERE name = ?1",
                         {nothing.service});
  transaction.feed().announce(Topic::service, 0);
  return removed;
}

}  // namespace

DeclarationPlan plan_declaration(Transaction& transaction, const Declaration& declaration) {
  validate_name("service", declaration.service);
  DeclarationPlan plan;
  read_service(transaction, declaration.service, plan);
  if (declaration.file.empty() && !plan.old_file.empty()) {
    throw Conflict(
        fmt::format("service '{}' is declared by a tasks.xml; change it there", declaration.service));
  }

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
      "calendar",
      declaration.calendars, [&](std::size_t index) -> auto& { return declaration.calendars[index].name; },
      calendars);
  for (const auto& [name, unused] : calendars) plan.dropped_calendars.push_back(name);

  plan_triggers(transaction, declaration, plan);
  return plan;
}

ChangeCount apply_declaration(Transaction& transaction, const Declaration& declaration,
                              const DeclarationPlan& plan) {
  const std::string& service = declaration.service;
  DeclarationPlan current;
  read_service(transaction, service, current);
  if (current.revision != plan.revision) {
    return apply_declaration(transaction, declaration, plan_declaration(transaction, declaration));
  }

  ChangeCount count;
  drop(transaction, plan);
  count.removed = drop_former_service(transaction, declaration) + std::ssize(plan.dropped_tasks) +
                  std::ssize(plan.dropped_triggers) + std::ssize(plan.dropped_calendars);

  for (const std::string& name : plan.dropped_calendars) transaction.calendars().erase(service, name);
  for (const std::size_t index : plan.changed_calendars) {
    store_calendar(transaction, service, declaration.calendars[index], Put::declare, count);
  }
  std::vector<Task> tasks;
  for (const std::size_t index : plan.changed_tasks)
    tasks.emplace_back(declaration.tasks[index]).service = service;
  put_tasks(transaction, tasks, Put::declare, count);
  std::vector<Placed> triggers;
  triggers.reserve(plan.changed_triggers.size());
  for (const std::size_t index : plan.changed_triggers) {
    triggers.push_back({&declaration.triggers[index], &service, &plan.trigger_names[index]});
  }
  put_triggers(transaction, triggers, Put::declare, count);
  if (!plan.changed_calendars.empty() || !plan.dropped_calendars.empty())
    apply_calendars(transaction, service);

  count.unchanged = std::ssize(declaration.tasks) + std::ssize(declaration.triggers) +
                    std::ssize(declaration.calendars) - count.added - count.changed;
  if (count.added + count.changed + count.removed > 0 || current.had_error || current.revision == 0 ||
      current.old_file != declaration.file) {
    transaction.db().query(
        "INSERT INTO detent_services (name, file, revision) VALUES (?1, ?2, ?3) "
        "ON CONFLICT (name) DO UPDATE SET file = ?2, load_error = NULL, revision = ?3",
        {service, as_text(declaration.file), plan.revision + 1});
    // Which nodes serve a service's commands depends on whether it has a file.
    if (current.old_file.empty() != declaration.file.empty()) transaction.feed().announce(Topic::service, 0);
  }
  return count;
}

void set_load_error(Transaction& transaction, const std::string& service, const std::string& error) {
  transaction.db().query("UPDATE detent_services SET load_error = ?2 WHERE name = ?1",
                         {service, as_text(error)});
}

}  // namespace detent::store
