#include "view_edits.hpp"

#include <fmt/format.h>

#include "field_columns.hpp"

namespace detent::store {
namespace {

constexpr std::string_view edit_id = "(SELECT coalesce(max(id), 0) + 1 FROM detent_edits)";
constexpr std::string_view was_state =
    "CASE WHEN d.presence <> 'present' AND p.state = 'active' THEN 'removed' ELSE p.state END";

class EditWriter {
 public:
  explicit EditWriter(const Dialect& dialect) : dialect_(dialect) {}

  std::string insert_task() const {
    const std::string_view service = "coalesce(NEW.service, 'default')";
    const std::string row = fmt::format("service = {} AND name = NEW.name", service);
    return dialect_.refuse_if("NEW.name IS NULL", "a task needs a name") +
           dialect_.refuse_if(
               fmt::format("EXISTS (SELECT 1 FROM detent_tasks WHERE {} AND presence = 'present')", row),
               "a task of that name exists; change it with UPDATE") +
           reserve_task(service, "NEW.name") +
           edit_task(row, fmt::format("{}presence = 'present', change = 'added'", set_all(task_columns())));
  }

  std::string update_task() const {
    return refuse_rename("task") + edit_task(old_row, set_changed(task_columns()) + "change = 'changed'");
  }

  std::string delete_task() const { return edit_task(old_row, "presence = 'deleted', change = 'removed'"); }

  std::string insert_trigger() const {
    // A trigger with no service joins its task's, if only one service has such a task.
    const std::string_view service =
        R"(coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default'))";
    const std::string row = fmt::format("service = {} AND name = NEW.name", service);
    std::string required;
    std::string defaults;
    for (const FieldColumn& column : trigger_columns()) {
      if (!column.is_required()) continue;
      required.append(column.name).append(", ");
      defaults.append(column.default_value).append(", ");
    }
    return dialect_.refuse_if("NEW.name IS NULL OR NEW.task IS NULL", "a trigger needs a name and a task") +
           dialect_.refuse_if(
               fmt::format("EXISTS (SELECT 1 FROM detent_triggers WHERE {} AND presence = 'present')", row),
               "a trigger of that name exists; change it with UPDATE") +
           refuse_nonsense("NEW.state IS NOT NULL") + reserve_task(service, "NEW.task") +
           fmt::format(R"(
UPDATE detent_store SET last_trigger = last_trigger + 1;
INSERT INTO detent_triggers (id, task_id, service, name, {required}anchor, presence, origin, fingerprint)
  SELECT last_trigger, {task}, {service}, NEW.name, {defaults}0, 'present', 'added', 0 FROM detent_store
  WHERE NOT EXISTS (SELECT 1 FROM detent_triggers WHERE {row});
INSERT INTO detent_progress (id, state, fire_count, misfire_count, last_record, records, touched_at)
  SELECT id, 'active', 0, 0, 0, 0, 0 FROM detent_triggers WHERE id = (SELECT last_trigger FROM detent_store);
{note_move}
UPDATE detent_triggers SET {text}task_id = {task},
  presence = 'present', problem = NULL, change = 'added', {credit} WHERE {row};
UPDATE detent_progress SET state = CASE WHEN lower(NEW.state) = 'paused' THEN 'paused' ELSE 'active' END,
  next_at = {next} WHERE id = (SELECT id FROM detent_triggers WHERE {row});
INSERT INTO detent_edits (id, trigger_id, edited_at, editor, replan, set_state, set_next, was_state)
  SELECT {edit_id}, id, {now}, {editor}, 'afresh', lower(NEW.state), {next}, 'active'
  FROM detent_triggers WHERE {row};
)",
                       fmt::arg("service", service), fmt::arg("row", row), fmt::arg("task", task_id(service)),
                       fmt::arg("note_move", note_move(row, service)),
                       fmt::arg("text", set_all(trigger_columns())), fmt::arg("required", required),
                       fmt::arg("defaults", defaults),
                       fmt::arg("next", dialect_.read_time("NEW.next_fire_time")),
                       fmt::arg("credit", credit()), fmt::arg("now", dialect_.now()),
                       fmt::arg("editor", dialect_.editor()), fmt::arg("edit_id", edit_id));
  }

  std::string update_trigger() const {
    return refuse_rename("trigger") + dialect_.refuse_if("NEW.task IS NULL", "a trigger needs a task") +
           refuse_nonsense(changed("state")) + reserve_task("OLD.service", "NEW.task") +
           fmt::format(
               R"(
INSERT INTO detent_edits (id, trigger_id, edited_at, editor, replan, set_state, set_next,
    was_state, was_next, was_schedule, was_zone)
  SELECT {edit_id}, d.id, {now}, {editor},
    CASE WHEN {afresh} THEN 'afresh' WHEN {reshaped} THEN 'reshape' END,
    CASE WHEN {new_state} THEN lower(NEW.state) END, CASE WHEN {new_next} THEN {next} END,
    {was_state}, p.next_at, d.schedule, d.zone
  FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE {row};
{note_move}
UPDATE detent_triggers SET {text}task_id = {task},
  presence = CASE WHEN NOT {new_state} THEN presence WHEN lower(NEW.state) = 'removed' THEN 'removed'
    ELSE 'present' END,
  change = 'changed', {credit} WHERE {row};
UPDATE detent_progress SET
  state = CASE WHEN {new_state} AND lower(NEW.state) <> 'removed' THEN lower(NEW.state) ELSE state END,
  next_at = CASE WHEN {new_next} AND NEW.next_fire_time IS NOT NULL THEN {next}
    WHEN {afresh} OR {reshaped} THEN NULL ELSE next_at END
  WHERE id = (SELECT id FROM detent_triggers WHERE {row});
)",
               fmt::arg("row", old_row), fmt::arg("was_state", was_state),
               fmt::arg("afresh", any_changed(EditEffect::starts_over)),
               fmt::arg("reshaped", any_changed(EditEffect::keeps_phase)),
               fmt::arg("new_state", changed("state")), fmt::arg("new_next", changed("next_fire_time")),
               fmt::arg("next", dialect_.read_time("NEW.next_fire_time")),
               fmt::arg("note_move", note_move(old_row, "OLD.service")),
               fmt::arg("text", set_changed(trigger_columns())),
               fmt::arg("task", if_changed("task", task_id("OLD.service"), "task_id")),
               fmt::arg("credit", credit()), fmt::arg("now", dialect_.now()),
               fmt::arg("editor", dialect_.editor()), fmt::arg("edit_id", edit_id));
  }

  /// A trigger that a wider hold covers already shows `paused`, and so does one whose own pause has an end.
  std::string pause_again() const {
    return fmt::format(R"(
INSERT INTO detent_edits (id, trigger_id, edited_at, editor, set_state, was_state, was_next)
  SELECT {0}, d.id, {1}, {2}, 'paused', {4}, p.next_at
  FROM detent_triggers d JOIN detent_progress p ON p.id = d.id
  WHERE {3} AND OLD.state = 'paused' AND NEW.state = 'paused';
)",
                       edit_id, dialect_.now(), dialect_.editor(), old_row, was_state);
  }

  std::string delete_trigger() const {
    return fmt::format(R"(
INSERT INTO detent_edits (id, trigger_id, edited_at, editor, set_state, was_state, was_next)
  SELECT {0}, d.id, {1}, {2}, 'removed', {5}, p.next_at
  FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE {3};
UPDATE detent_triggers SET presence = 'deleted', change = 'removed', {4} WHERE {3};
)",
                       edit_id, dialect_.now(), dialect_.editor(), old_row, credit(), was_state);
  }

 private:
  static constexpr std::string_view old_row = "service = OLD.service AND name = OLD.name";

  std::string changed(std::string_view column) const {
    return fmt::format("(NEW.{0} {1} OLD.{0})", column, dialect_.differs());
  }
  std::string if_changed(std::string_view column, std::string_view value, std::string_view otherwise) const {
    return fmt::format("CASE WHEN {} THEN {} ELSE {} END", changed(column), value, otherwise);
  }
  std::string credit() const {
    return fmt::format("changed_by = {}, changed_at = {}", dialect_.editor(), dialect_.now());
  }

  std::string any_changed(EditEffect effect) const {
    std::vector<std::string> terms;
    for (const FieldColumn& column : trigger_columns()) {
      if (column.effect == effect) terms.push_back(changed(column.name));
    }
    return fmt::to_string(fmt::join(terms, " OR "));
  }

  std::string new_value(const FieldColumn& column) const {
    std::string value = fmt::format("NEW.{}", column.name);
    if (column.is_time) return dialect_.read_time(value);
    return column.is_required() ? fmt::format("coalesce({}, {})", value, column.default_value) : value;
  }
  std::string set_all(std::span<const FieldColumn> columns) const {
    std::string sql;
    for (const FieldColumn& column : columns) sql += fmt::format("{} = {}, ", column.name, new_value(column));
    return sql;
  }
  /// The other columns are left alone, because they may have moved on since the update read them.
  std::string set_changed(std::span<const FieldColumn> columns) const {
    std::string sql;
    for (const FieldColumn& column : columns)
      sql +=
          fmt::format("{} = {},\n  ", column.name, if_changed(column.name, new_value(column), column.name));
    return sql;
  }

  static std::string task_id(std::string_view service) {
    return fmt::format("(SELECT id FROM detent_tasks WHERE service = {} AND name = NEW.task)", service);
  }
  static std::string note_move(std::string_view row, std::string_view service) {
    return fmt::format(R"(UPDATE detent_tasks SET lost_a_trigger = 1
  WHERE id = (SELECT task_id FROM detent_triggers WHERE {}) AND id <> {};)",
                       row, task_id(service));
  }

  static std::string reserve_task(std::string_view service, std::string_view name) {
    return fmt::format(R"(
UPDATE detent_store SET last_task = last_task + 1
  WHERE NOT EXISTS (SELECT 1 FROM detent_tasks WHERE service = {0} AND name = {1});
INSERT INTO detent_tasks (id, service, name, presence, origin, fingerprint, problem)
  SELECT last_task, {0}, {1}, 'deleted', 'added', 0, 'there is no task ''' || {1} || '''' FROM detent_store
  WHERE NOT EXISTS (SELECT 1 FROM detent_tasks WHERE service = {0} AND name = {1});
)",
                       service, name);
  }

  std::string edit_task(std::string_view row, std::string_view assignments) const {
    return fmt::format(R"(
UPDATE detent_tasks SET {0}, problem = NULL, {1} WHERE {2};
INSERT INTO detent_edits (id, task_id, edited_at, editor) SELECT {3}, id, {4}, {5} FROM detent_tasks WHERE {2};
)",
                       assignments, credit(), row, edit_id, dialect_.now(), dialect_.editor());
  }

  std::string refuse_rename(std::string_view what) const {
    return dialect_.refuse_if(changed("name") + " OR " + changed("service"),
                              fmt::format("a {} cannot be renamed; insert a new one and delete this", what));
  }

  std::string refuse_nonsense(std::string_view state_is_set) const {
    std::string sql = dialect_.refuse_if(
        fmt::format("{} AND coalesce(lower(NEW.state), '') NOT IN ('active', 'paused', 'removed')",
                    state_is_set),
        "state can be set to active, paused or removed");
    std::vector<std::string_view> times{"next_fire_time"};
    for (const FieldColumn& column : trigger_columns()) {
      if (column.is_time) times.push_back(column.name);
    }
    for (const std::string_view column : times) {
      const std::string value = fmt::format("NEW.{}", column);
      sql +=
          dialect_.refuse_if(fmt::format("{} IS NOT NULL AND {} IS NULL", value, dialect_.read_time(value)),
                             fmt::format("{} is not a time such as 2027-03-01 09:00:00Z", column));
    }
    return sql;
  }

  const Dialect& dialect_;
};

}  // namespace

std::string view_edits(const Dialect& dialect) {
  const EditWriter writer(dialect);
  return dialect.instead_of("insert", "tasks", writer.insert_task()) +
         dialect.instead_of("update", "tasks", writer.update_task()) +
         dialect.instead_of("delete", "tasks", writer.delete_task()) +
         dialect.instead_of("insert", "triggers", writer.insert_trigger()) +
         dialect.instead_of("update", "triggers", writer.update_trigger()) +
         dialect.also_when_set("triggers", "state", writer.pause_again()) +
         dialect.instead_of("delete", "triggers", writer.delete_trigger());
}

}  // namespace detent::store
