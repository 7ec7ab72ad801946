SELECT service, name, description, class, command, url, host, concurrency, overlap, timeout, retries, backoff,
  recover, params, shell, dir, run_as, env, uninstall_status, method, headers, body
FROM tasks ORDER BY service, name;
SELECT service, name, task, schedule, zone, priority, state, next_fire_time, prev_fire_time, fire_count,
  misfire_count, last_status, start_time, end_time, misfire, calendar, jitter, params, description
FROM triggers ORDER BY service, name;
SELECT id, service, task, trigger_name, scheduled_time, started_time, finished_time, status, rule, missed, attempt,
  node, message, output
FROM runs ORDER BY id, attempt;
