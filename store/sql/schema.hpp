#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace detent::store {

inline constexpr std::int64_t schema_version = 1;

/// The pieces of the schema that differ between databases. Arguments and results are SQL.
class Dialect {
 public:
  virtual ~Dialect() = default;
  /// A 64-bit integer type.
  virtual std::string_view integer() const = 0;
  /// A text type that sorts by its bytes.
  virtual std::string_view text() const = 0;
  /// What makes a table refuse values of the wrong type.
  virtual std::string_view strict() const = 0;
  /// An operator like `<>` to which NULL is a value.
  virtual std::string_view differs() const = 0;
  /// Milliseconds since 1970.
  virtual std::string now() const = 0;
  /// Who is editing.
  virtual std::string editor() const = 0;
  /// From milliseconds to a time as the views show it, and back. `read_time` gives NULL for nonsense.
  virtual std::string show_time(std::string_view milliseconds) const = 0;
  virtual std::string read_time(std::string_view time) const = 0;
  /// A statement, for `instead_of`, that fails the edit.
  virtual std::string refuse_if(std::string_view condition, std::string_view message) const = 0;
  /// Has `body` run, holding the store's write lock, for each row of an `insert`, `update` or `delete`.
  virtual std::string instead_of(std::string_view event, std::string_view view,
                                 std::string_view body) const = 0;
};

/// The statements that make an empty database a store: tables, then the views that operators use.
std::string schema(const Dialect& dialect);
std::string views(const Dialect& dialect);
std::string view_edits(const Dialect& dialect);

/// Throws StoreError unless this release can use a store of that version.
void check_schema_version(std::string_view location, std::int64_t version);

// What a trigger shows, in terms of its rows in detent_triggers (d), detent_progress (p) and detent_tasks
// (k).
namespace shown {

inline constexpr std::string_view from =
    "detent_triggers d JOIN detent_progress p ON p.id = d.id JOIN detent_tasks k ON k.id = d.task_id";
inline constexpr std::string_view problem = "coalesce(d.problem, k.problem)";
inline constexpr std::string_view state = R"(CASE
    WHEN d.presence <> 'present' THEN 'removed'
    WHEN coalesce(d.problem, k.problem) IS NOT NULL THEN 'invalid'
    WHEN p.state = 'active' AND k.paused_at IS NOT NULL THEN 'paused'
    ELSE p.state END)";
inline constexpr std::string_view next_time = R"(CASE WHEN p.state = 'active' AND d.presence = 'present'
    AND d.problem IS NULL AND k.problem IS NULL AND k.paused_at IS NULL THEN p.next_at END)";
/// The latest outcome. While the latest record is still under way, that is the one before it.
inline constexpr std::string_view last_status = R"(CASE WHEN p.last_record <> 0 THEN coalesce(
    (SELECT status FROM detent_past WHERE seq = p.last_record),
    (SELECT status FROM detent_past WHERE seq = coalesce(
      (SELECT previous FROM detent_live WHERE seq = p.last_record),
      (SELECT previous FROM detent_queued WHERE seq = p.last_record))),
    (SELECT 'running' FROM detent_live WHERE seq = p.last_record AND started_at IS NOT NULL),
    'queued') END)";

}  // namespace shown

}  // namespace detent::store
