#pragma once

#include <string_view>

// What a trigger shows, in terms of its rows in detent_triggers (d), detent_progress (p) and detent_tasks
// (k).

namespace detent::store::shown {

inline constexpr std::string_view from =
    "detent_triggers d JOIN detent_progress p ON p.id = d.id JOIN detent_tasks k ON k.id = d.task_id";
/// A trigger that has finished has no need of its task.
inline constexpr std::string_view problem =
    "coalesce(d.problem, CASE WHEN p.state <> 'complete' THEN k.problem END)";
inline constexpr std::string_view state = R"(CASE
    WHEN d.presence <> 'present' THEN 'removed'
    WHEN d.problem IS NOT NULL OR (k.problem IS NOT NULL AND p.state <> 'complete') THEN 'invalid'
    WHEN p.state = 'active' AND k.paused_at IS NOT NULL THEN 'paused'
    ELSE p.state END)";
inline constexpr std::string_view next_time = R"(CASE WHEN p.state = 'active' AND d.presence = 'present'
    AND d.problem IS NULL AND k.problem IS NULL AND k.paused_at IS NULL THEN p.next_at + coalesce(d.start_delay, 0) END)";
/// The latest outcome. While the latest record is still under way, that is the one before it.
inline constexpr std::string_view last_status = R"(CASE WHEN p.last_record <> 0 THEN coalesce(
    (SELECT status FROM detent_past WHERE seq = p.last_record),
    (SELECT status FROM detent_past WHERE seq = coalesce(
      (SELECT previous FROM detent_live WHERE seq = p.last_record),
      (SELECT previous FROM detent_queued WHERE seq = p.last_record))),
    (SELECT 'running' FROM detent_live WHERE seq = p.last_record AND started_at IS NOT NULL),
    'queued') END)";

/// Of detent_past: a failure, or a later attempt, which may be what mended one. They outlast other records,
/// so they have an index, which a query gets by spelling the condition just so.
inline constexpr std::string_view troubled =
    "(first_seq <> 0 OR status = 'failed' OR status = 'timed_out' OR status = 'interrupted')";

}  // namespace detent::store::shown
