SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION the_store.detent_delete_tasks() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'the_store', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
PERFORM pg_advisory_xact_lock(1146375764, quote_ident(current_schema())::regnamespace::oid::int);
PERFORM set_config('idle_in_transaction_session_timeout', '1min', true)
  WHERE current_setting('idle_in_transaction_session_timeout') = '0';
PERFORM FROM detent_store FOR UPDATE;
UPDATE detent_tasks SET presence = 'deleted', change = 'removed', problem = NULL, changed_by = 'SQL (' || session_user || ')', changed_at = floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint WHERE service = OLD.service AND name = OLD.name;
INSERT INTO detent_edits (id, task_id, edited_at, editor) SELECT (SELECT coalesce(max(id), 0) + 1 FROM detent_edits), id, floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint, 'SQL (' || session_user || ')' FROM detent_tasks WHERE service = OLD.service AND name = OLD.name;
RETURN OLD;
END $$;
CREATE FUNCTION the_store.detent_delete_triggers() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'the_store', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
PERFORM pg_advisory_xact_lock(1146375764, quote_ident(current_schema())::regnamespace::oid::int);
PERFORM set_config('idle_in_transaction_session_timeout', '1min', true)
  WHERE current_setting('idle_in_transaction_session_timeout') = '0';
PERFORM FROM detent_store FOR UPDATE;
INSERT INTO detent_edits (id, trigger_id, edited_at, editor, set_state, was_state, was_next)
  SELECT (SELECT coalesce(max(id), 0) + 1 FROM detent_edits), d.id, floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint, 'SQL (' || session_user || ')', 'removed', CASE WHEN d.presence <> 'present' AND p.state = 'active' THEN 'removed' ELSE p.state END, p.next_at
  FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE service = OLD.service AND name = OLD.name;
UPDATE detent_triggers SET presence = 'deleted', change = 'removed', changed_by = 'SQL (' || session_user || ')', changed_at = floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint WHERE service = OLD.service AND name = OLD.name;
RETURN OLD;
END $$;
CREATE FUNCTION the_store.detent_insert_tasks() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'the_store', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
PERFORM pg_advisory_xact_lock(1146375764, quote_ident(current_schema())::regnamespace::oid::int);
PERFORM set_config('idle_in_transaction_session_timeout', '1min', true)
  WHERE current_setting('idle_in_transaction_session_timeout') = '0';
PERFORM FROM detent_store FOR UPDATE;
IF (NEW.name IS NULL) THEN RAISE check_violation USING MESSAGE = 'a task needs a name'; END IF;
IF (EXISTS (SELECT 1 FROM detent_tasks WHERE service = coalesce(NEW.service, 'default') AND name = NEW.name AND presence = 'present')) THEN RAISE check_violation USING MESSAGE = 'a task of that name exists; change it with UPDATE'; END IF;
UPDATE detent_store SET last_task = last_task + 1
  WHERE NOT EXISTS (SELECT 1 FROM detent_tasks WHERE service = coalesce(NEW.service, 'default') AND name = NEW.name);
INSERT INTO detent_tasks (id, service, name, presence, origin, fingerprint, problem)
  SELECT last_task, coalesce(NEW.service, 'default'), NEW.name, 'deleted', 'added', 0, 'there is no task ''' || NEW.name || '''' FROM detent_store
  WHERE NOT EXISTS (SELECT 1 FROM detent_tasks WHERE service = coalesce(NEW.service, 'default') AND name = NEW.name);
UPDATE detent_tasks SET description = NEW.description, class = NEW.class, command = NEW.command, url = NEW.url, host = NEW.host, concurrency = NEW.concurrency, overlap = NEW.overlap, timeout = NEW.timeout, retries = NEW.retries, backoff = NEW.backoff, recover = NEW.recover, params = NEW.params, shell = NEW.shell, dir = NEW.dir, run_as = NEW.run_as, env = NEW.env, method = NEW.method, uninstall_status = NEW.uninstall_status, headers = NEW.headers, body = NEW.body, presence = 'present', change = 'added', problem = NULL, changed_by = 'SQL (' || session_user || ')', changed_at = floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint WHERE service = coalesce(NEW.service, 'default') AND name = NEW.name;
INSERT INTO detent_edits (id, task_id, edited_at, editor) SELECT (SELECT coalesce(max(id), 0) + 1 FROM detent_edits), id, floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint, 'SQL (' || session_user || ')' FROM detent_tasks WHERE service = coalesce(NEW.service, 'default') AND name = NEW.name;
RETURN NEW;
END $$;
CREATE FUNCTION the_store.detent_insert_triggers() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'the_store', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
PERFORM pg_advisory_xact_lock(1146375764, quote_ident(current_schema())::regnamespace::oid::int);
PERFORM set_config('idle_in_transaction_session_timeout', '1min', true)
  WHERE current_setting('idle_in_transaction_session_timeout') = '0';
PERFORM FROM detent_store FOR UPDATE;
IF (NEW.name IS NULL OR NEW.task IS NULL) THEN RAISE check_violation USING MESSAGE = 'a trigger needs a name and a task'; END IF;
IF (EXISTS (SELECT 1 FROM detent_triggers WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.name AND presence = 'present')) THEN RAISE check_violation USING MESSAGE = 'a trigger of that name exists; change it with UPDATE'; END IF;
IF (NEW.state IS NOT NULL AND coalesce(lower(NEW.state), '') NOT IN ('active', 'paused', 'removed')) THEN RAISE check_violation USING MESSAGE = 'state can be set to active, paused or removed'; END IF;
IF (NEW.next_fire_time IS NOT NULL AND (CASE WHEN NEW.next_fire_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.next_fire_time) * 1000)::bigint END) IS NULL) THEN RAISE check_violation USING MESSAGE = 'next_fire_time is not a time such as 2027-03-01 09:00:00Z'; END IF;
IF (NEW.start_time IS NOT NULL AND (CASE WHEN NEW.start_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.start_time) * 1000)::bigint END) IS NULL) THEN RAISE check_violation USING MESSAGE = 'start_time is not a time such as 2027-03-01 09:00:00Z'; END IF;
IF (NEW.end_time IS NOT NULL AND (CASE WHEN NEW.end_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.end_time) * 1000)::bigint END) IS NULL) THEN RAISE check_violation USING MESSAGE = 'end_time is not a time such as 2027-03-01 09:00:00Z'; END IF;
UPDATE detent_store SET last_task = last_task + 1
  WHERE NOT EXISTS (SELECT 1 FROM detent_tasks WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.task);
INSERT INTO detent_tasks (id, service, name, presence, origin, fingerprint, problem)
  SELECT last_task, coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default'), NEW.task, 'deleted', 'added', 0, 'there is no task ''' || NEW.task || '''' FROM detent_store
  WHERE NOT EXISTS (SELECT 1 FROM detent_tasks WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.task);
UPDATE detent_store SET last_trigger = last_trigger + 1;
INSERT INTO detent_triggers (id, task_id, service, name, priority, anchor, presence, origin, fingerprint)
  SELECT last_trigger, (SELECT id FROM detent_tasks WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.task), coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default'), NEW.name, 5, 0, 'present', 'added', 0 FROM detent_store
  WHERE NOT EXISTS (SELECT 1 FROM detent_triggers WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.name);
INSERT INTO detent_progress SELECT id, 'active', NULL, NULL, 0, 0, 0, 0, 0 FROM detent_triggers
  WHERE id = (SELECT last_trigger FROM detent_store);
UPDATE detent_tasks SET lost_a_trigger = 1
  WHERE id = (SELECT task_id FROM detent_triggers WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.name) AND id <> (SELECT id FROM detent_tasks WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.task);
UPDATE detent_triggers SET schedule = NEW.schedule, zone = NEW.zone, misfire = NEW.misfire, calendar = NEW.calendar, jitter = NEW.jitter, params = NEW.params, description = NEW.description, task_id = (SELECT id FROM detent_tasks WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.task), priority = coalesce(NEW.priority, 5), start_at = (CASE WHEN NEW.start_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.start_time) * 1000)::bigint END),
  end_at = (CASE WHEN NEW.end_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.end_time) * 1000)::bigint END), presence = 'present', problem = NULL, change = 'added', changed_by = 'SQL (' || session_user || ')', changed_at = floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.name;
UPDATE detent_progress SET state = CASE WHEN lower(NEW.state) = 'paused' THEN 'paused' ELSE 'active' END,
  next_at = (CASE WHEN NEW.next_fire_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.next_fire_time) * 1000)::bigint END) WHERE id = (SELECT id FROM detent_triggers WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.name);
INSERT INTO detent_edits (id, trigger_id, edited_at, editor, replan, set_state, set_next, was_state)
  SELECT (SELECT coalesce(max(id), 0) + 1 FROM detent_edits), id, floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint, 'SQL (' || session_user || ')', 'afresh', lower(NEW.state), (CASE WHEN NEW.next_fire_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.next_fire_time) * 1000)::bigint END), 'active'
  FROM detent_triggers WHERE service = coalesce(NEW.service, (SELECT CASE WHEN count(*) = 1 THEN min(service) END
      FROM detent_tasks WHERE name = NEW.task AND presence = 'present'), 'default') AND name = NEW.name;
RETURN NEW;
END $$;
CREATE FUNCTION the_store.detent_update_tasks() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'the_store', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
PERFORM pg_advisory_xact_lock(1146375764, quote_ident(current_schema())::regnamespace::oid::int);
PERFORM set_config('idle_in_transaction_session_timeout', '1min', true)
  WHERE current_setting('idle_in_transaction_session_timeout') = '0';
PERFORM FROM detent_store FOR UPDATE;
IF ((NEW.name IS DISTINCT FROM OLD.name) OR (NEW.service IS DISTINCT FROM OLD.service)) THEN RAISE check_violation USING MESSAGE = 'a task cannot be renamed; insert a new one and delete this'; END IF;
UPDATE detent_tasks SET description = CASE WHEN (NEW.description IS DISTINCT FROM OLD.description) THEN NEW.description ELSE description END,
  class = CASE WHEN (NEW.class IS DISTINCT FROM OLD.class) THEN NEW.class ELSE class END,
  command = CASE WHEN (NEW.command IS DISTINCT FROM OLD.command) THEN NEW.command ELSE command END,
  url = CASE WHEN (NEW.url IS DISTINCT FROM OLD.url) THEN NEW.url ELSE url END,
  host = CASE WHEN (NEW.host IS DISTINCT FROM OLD.host) THEN NEW.host ELSE host END,
  concurrency = CASE WHEN (NEW.concurrency IS DISTINCT FROM OLD.concurrency) THEN NEW.concurrency ELSE concurrency END,
  overlap = CASE WHEN (NEW.overlap IS DISTINCT FROM OLD.overlap) THEN NEW.overlap ELSE overlap END,
  timeout = CASE WHEN (NEW.timeout IS DISTINCT FROM OLD.timeout) THEN NEW.timeout ELSE timeout END,
  retries = CASE WHEN (NEW.retries IS DISTINCT FROM OLD.retries) THEN NEW.retries ELSE retries END,
  backoff = CASE WHEN (NEW.backoff IS DISTINCT FROM OLD.backoff) THEN NEW.backoff ELSE backoff END,
  recover = CASE WHEN (NEW.recover IS DISTINCT FROM OLD.recover) THEN NEW.recover ELSE recover END,
  params = CASE WHEN (NEW.params IS DISTINCT FROM OLD.params) THEN NEW.params ELSE params END,
  shell = CASE WHEN (NEW.shell IS DISTINCT FROM OLD.shell) THEN NEW.shell ELSE shell END,
  dir = CASE WHEN (NEW.dir IS DISTINCT FROM OLD.dir) THEN NEW.dir ELSE dir END,
  run_as = CASE WHEN (NEW.run_as IS DISTINCT FROM OLD.run_as) THEN NEW.run_as ELSE run_as END,
  env = CASE WHEN (NEW.env IS DISTINCT FROM OLD.env) THEN NEW.env ELSE env END,
  method = CASE WHEN (NEW.method IS DISTINCT FROM OLD.method) THEN NEW.method ELSE method END,
  uninstall_status = CASE WHEN (NEW.uninstall_status IS DISTINCT FROM OLD.uninstall_status) THEN NEW.uninstall_status ELSE uninstall_status END,
  headers = CASE WHEN (NEW.headers IS DISTINCT FROM OLD.headers) THEN NEW.headers ELSE headers END,
  body = CASE WHEN (NEW.body IS DISTINCT FROM OLD.body) THEN NEW.body ELSE body END,
  change = 'changed', problem = NULL, changed_by = 'SQL (' || session_user || ')', changed_at = floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint WHERE service = OLD.service AND name = OLD.name;
INSERT INTO detent_edits (id, task_id, edited_at, editor) SELECT (SELECT coalesce(max(id), 0) + 1 FROM detent_edits), id, floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint, 'SQL (' || session_user || ')' FROM detent_tasks WHERE service = OLD.service AND name = OLD.name;
RETURN NEW;
END $$;
CREATE FUNCTION the_store.detent_update_triggers() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'the_store', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
PERFORM pg_advisory_xact_lock(1146375764, quote_ident(current_schema())::regnamespace::oid::int);
PERFORM set_config('idle_in_transaction_session_timeout', '1min', true)
  WHERE current_setting('idle_in_transaction_session_timeout') = '0';
PERFORM FROM detent_store FOR UPDATE;
IF ((NEW.name IS DISTINCT FROM OLD.name) OR (NEW.service IS DISTINCT FROM OLD.service)) THEN RAISE check_violation USING MESSAGE = 'a trigger cannot be renamed; insert a new one and delete this'; END IF;
IF (NEW.task IS NULL) THEN RAISE check_violation USING MESSAGE = 'a trigger needs a task'; END IF;
IF ((NEW.state IS DISTINCT FROM OLD.state) AND coalesce(lower(NEW.state), '') NOT IN ('active', 'paused', 'removed')) THEN RAISE check_violation USING MESSAGE = 'state can be set to active, paused or removed'; END IF;
IF (NEW.next_fire_time IS NOT NULL AND (CASE WHEN NEW.next_fire_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.next_fire_time) * 1000)::bigint END) IS NULL) THEN RAISE check_violation USING MESSAGE = 'next_fire_time is not a time such as 2027-03-01 09:00:00Z'; END IF;
IF (NEW.start_time IS NOT NULL AND (CASE WHEN NEW.start_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.start_time) * 1000)::bigint END) IS NULL) THEN RAISE check_violation USING MESSAGE = 'start_time is not a time such as 2027-03-01 09:00:00Z'; END IF;
IF (NEW.end_time IS NOT NULL AND (CASE WHEN NEW.end_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.end_time) * 1000)::bigint END) IS NULL) THEN RAISE check_violation USING MESSAGE = 'end_time is not a time such as 2027-03-01 09:00:00Z'; END IF;
UPDATE detent_store SET last_task = last_task + 1
  WHERE NOT EXISTS (SELECT 1 FROM detent_tasks WHERE service = OLD.service AND name = NEW.task);
INSERT INTO detent_tasks (id, service, name, presence, origin, fingerprint, problem)
  SELECT last_task, OLD.service, NEW.task, 'deleted', 'added', 0, 'there is no task ''' || NEW.task || '''' FROM detent_store
  WHERE NOT EXISTS (SELECT 1 FROM detent_tasks WHERE service = OLD.service AND name = NEW.task);
INSERT INTO detent_edits
  SELECT (SELECT coalesce(max(id), 0) + 1 FROM detent_edits), NULL, d.id, floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint, 'SQL (' || session_user || ')',
    CASE WHEN (NEW.schedule IS DISTINCT FROM OLD.schedule) OR (NEW.start_time IS DISTINCT FROM OLD.start_time) THEN 'afresh' WHEN (NEW.zone IS DISTINCT FROM OLD.zone) OR (NEW.end_time IS DISTINCT FROM OLD.end_time) OR (NEW.calendar IS DISTINCT FROM OLD.calendar) OR (NEW.jitter IS DISTINCT FROM OLD.jitter) THEN 'reshape' END,
    CASE WHEN (NEW.state IS DISTINCT FROM OLD.state) THEN lower(NEW.state) END, CASE WHEN (NEW.next_fire_time IS DISTINCT FROM OLD.next_fire_time) THEN (CASE WHEN NEW.next_fire_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.next_fire_time) * 1000)::bigint END) END,
    CASE WHEN d.presence <> 'present' AND p.state = 'active' THEN 'removed' ELSE p.state END, p.next_at, d.schedule, d.zone
  FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE service = OLD.service AND name = OLD.name;
UPDATE detent_tasks SET lost_a_trigger = 1
  WHERE id = (SELECT task_id FROM detent_triggers WHERE service = OLD.service AND name = OLD.name) AND id <> (SELECT id FROM detent_tasks WHERE service = OLD.service AND name = NEW.task);
UPDATE detent_triggers SET schedule = CASE WHEN (NEW.schedule IS DISTINCT FROM OLD.schedule) THEN NEW.schedule ELSE schedule END,
  zone = CASE WHEN (NEW.zone IS DISTINCT FROM OLD.zone) THEN NEW.zone ELSE zone END,
  misfire = CASE WHEN (NEW.misfire IS DISTINCT FROM OLD.misfire) THEN NEW.misfire ELSE misfire END,
  calendar = CASE WHEN (NEW.calendar IS DISTINCT FROM OLD.calendar) THEN NEW.calendar ELSE calendar END,
  jitter = CASE WHEN (NEW.jitter IS DISTINCT FROM OLD.jitter) THEN NEW.jitter ELSE jitter END,
  params = CASE WHEN (NEW.params IS DISTINCT FROM OLD.params) THEN NEW.params ELSE params END,
  description = CASE WHEN (NEW.description IS DISTINCT FROM OLD.description) THEN NEW.description ELSE description END,
  task_id = CASE WHEN (NEW.task IS DISTINCT FROM OLD.task) THEN (SELECT id FROM detent_tasks WHERE service = OLD.service AND name = NEW.task) ELSE task_id END, priority = CASE WHEN (NEW.priority IS DISTINCT FROM OLD.priority) THEN coalesce(NEW.priority, 5) ELSE priority END, start_at = CASE WHEN (NEW.start_time IS DISTINCT FROM OLD.start_time) THEN (CASE WHEN NEW.start_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.start_time) * 1000)::bigint END) ELSE start_at END, end_at = CASE WHEN (NEW.end_time IS DISTINCT FROM OLD.end_time) THEN (CASE WHEN NEW.end_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.end_time) * 1000)::bigint END) ELSE end_at END,
  presence = CASE WHEN NOT (NEW.state IS DISTINCT FROM OLD.state) THEN presence WHEN lower(NEW.state) = 'removed' THEN 'removed'
    ELSE 'present' END,
  change = 'changed', changed_by = 'SQL (' || session_user || ')', changed_at = floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint WHERE service = OLD.service AND name = OLD.name;
UPDATE detent_progress SET
  state = CASE WHEN (NEW.state IS DISTINCT FROM OLD.state) AND lower(NEW.state) <> 'removed' THEN lower(NEW.state) ELSE state END,
  next_at = CASE WHEN (NEW.next_fire_time IS DISTINCT FROM OLD.next_fire_time) AND NEW.next_fire_time IS NOT NULL THEN (CASE WHEN NEW.next_fire_time BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' THEN round(extract(epoch FROM NEW.next_fire_time) * 1000)::bigint END)
    WHEN (NEW.schedule IS DISTINCT FROM OLD.schedule) OR (NEW.start_time IS DISTINCT FROM OLD.start_time) OR (NEW.zone IS DISTINCT FROM OLD.zone) OR (NEW.end_time IS DISTINCT FROM OLD.end_time) OR (NEW.calendar IS DISTINCT FROM OLD.calendar) OR (NEW.jitter IS DISTINCT FROM OLD.jitter) THEN NULL ELSE next_at END
  WHERE id = (SELECT id FROM detent_triggers WHERE service = OLD.service AND name = OLD.name);
RETURN NEW;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE the_store.detent_calendars (
    service text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    rules text COLLATE pg_catalog."C",
    declared_as bigint NOT NULL
);
CREATE TABLE the_store.detent_changes (
    id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    first_id bigint,
    last_id bigint
);
CREATE TABLE the_store.detent_edits (
    id bigint NOT NULL,
    task_id bigint,
    trigger_id bigint,
    edited_at bigint NOT NULL,
    editor text COLLATE pg_catalog."C",
    replan text COLLATE pg_catalog."C",
    set_state text COLLATE pg_catalog."C",
    set_next bigint,
    was_state text COLLATE pg_catalog."C",
    was_next bigint,
    was_schedule text COLLATE pg_catalog."C",
    was_zone text COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='500', autovacuum_vacuum_cost_delay='0');
CREATE TABLE the_store.detent_format (
    version bigint NOT NULL
);
CREATE TABLE the_store.detent_job_states (
    task_id bigint NOT NULL,
    state text COLLATE pg_catalog."C"
);
CREATE TABLE the_store.detent_live (
    seq bigint NOT NULL,
    first_seq bigint,
    attempt bigint,
    task_id bigint,
    trigger_id bigint,
    previous bigint,
    ordinal bigint,
    fire_count bigint,
    scheduled_at bigint,
    rule text COLLATE pg_catalog."C",
    params text COLLATE pg_catalog."C",
    retried bigint,
    recovered bigint,
    by_hand bigint,
    node bigint,
    started_at bigint
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='500', autovacuum_vacuum_cost_delay='0');
CREATE TABLE the_store.detent_nodes (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    host text COLLATE pg_catalog."C",
    pid bigint NOT NULL,
    journal text COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    started_at bigint NOT NULL,
    seen_at bigint NOT NULL,
    batch bigint NOT NULL,
    abilities text COLLATE pg_catalog."C"
)
WITH (fillfactor='20');
CREATE TABLE the_store.detent_past (
    seq bigint NOT NULL,
    first_seq bigint,
    attempt bigint,
    task_id bigint,
    trigger_id bigint,
    previous bigint,
    ordinal bigint,
    fire_count bigint,
    scheduled_at bigint,
    rule text COLLATE pg_catalog."C",
    params text COLLATE pg_catalog."C",
    node bigint,
    started_at bigint,
    finished_at bigint,
    status text COLLATE pg_catalog."C",
    missed bigint,
    message text COLLATE pg_catalog."C",
    output text COLLATE pg_catalog."C"
);
CREATE TABLE the_store.detent_progress (
    id bigint NOT NULL,
    state text COLLATE pg_catalog."C",
    next_at bigint,
    prev_at bigint,
    fire_count bigint,
    misfire_count bigint,
    last_record bigint,
    records bigint,
    touched_at bigint
)
WITH (fillfactor='45');
CREATE TABLE the_store.detent_queued (
    seq bigint NOT NULL,
    first_seq bigint,
    attempt bigint,
    task_id bigint,
    trigger_id bigint,
    previous bigint,
    ordinal bigint,
    fire_count bigint,
    scheduled_at bigint,
    rule text COLLATE pg_catalog."C",
    params text COLLATE pg_catalog."C",
    retried bigint,
    recovered bigint,
    by_hand bigint,
    not_before bigint NOT NULL,
    queued_at bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='500', autovacuum_vacuum_cost_delay='0');
CREATE TABLE the_store.detent_services (
    name text NOT NULL COLLATE pg_catalog."C",
    file text COLLATE pg_catalog."C",
    load_error text COLLATE pg_catalog."C",
    revision bigint NOT NULL
);
CREATE TABLE the_store.detent_spent (
    trigger_id bigint NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE the_store.detent_store (
    last_task bigint NOT NULL,
    last_trigger bigint NOT NULL,
    last_record bigint NOT NULL,
    last_change bigint NOT NULL,
    catalog bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='500', autovacuum_vacuum_cost_delay='0');
CREATE TABLE the_store.detent_tasks (
    id bigint NOT NULL,
    service text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    description text COLLATE pg_catalog."C",
    class text COLLATE pg_catalog."C",
    command text COLLATE pg_catalog."C",
    url text COLLATE pg_catalog."C",
    method text COLLATE pg_catalog."C",
    headers text COLLATE pg_catalog."C",
    body text COLLATE pg_catalog."C",
    params text COLLATE pg_catalog."C",
    concurrency text COLLATE pg_catalog."C",
    overlap text COLLATE pg_catalog."C",
    timeout text COLLATE pg_catalog."C",
    retries bigint,
    backoff text COLLATE pg_catalog."C",
    recover text COLLATE pg_catalog."C",
    host text COLLATE pg_catalog."C",
    shell text COLLATE pg_catalog."C",
    dir text COLLATE pg_catalog."C",
    run_as text COLLATE pg_catalog."C",
    env text COLLATE pg_catalog."C",
    uninstall_status bigint,
    presence text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL COLLATE pg_catalog."C",
    fingerprint bigint NOT NULL,
    declared_on text COLLATE pg_catalog."C",
    problem text COLLATE pg_catalog."C",
    paused_at bigint,
    lost_a_trigger bigint,
    change text COLLATE pg_catalog."C",
    changed_by text COLLATE pg_catalog."C",
    changed_at bigint
);
CREATE TABLE the_store.detent_triggers (
    id bigint NOT NULL,
    task_id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    schedule text COLLATE pg_catalog."C",
    zone text COLLATE pg_catalog."C",
    priority bigint NOT NULL,
    start_at bigint,
    end_at bigint,
    misfire text COLLATE pg_catalog."C",
    calendar text COLLATE pg_catalog."C",
    jitter text COLLATE pg_catalog."C",
    params text COLLATE pg_catalog."C",
    anchor bigint NOT NULL,
    spent_until bigint,
    presence text NOT NULL COLLATE pg_catalog."C",
    problem text COLLATE pg_catalog."C",
    service text NOT NULL COLLATE pg_catalog."C",
    description text COLLATE pg_catalog."C",
    origin text NOT NULL COLLATE pg_catalog."C",
    fingerprint bigint NOT NULL,
    follows bigint,
    change text COLLATE pg_catalog."C",
    changed_by text COLLATE pg_catalog."C",
    changed_at bigint
);
CREATE VIEW the_store.runs AS
 SELECT r.seq AS id,
    k.service,
    k.name AS task,
    d.name AS trigger_name,
    (to_timestamp(((r.scheduled_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS scheduled_time,
    (to_timestamp(((r.started_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS started_time,
    (to_timestamp(((r.finished_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS finished_time,
    r.status,
    r.rule,
    r.missed,
    r.attempt,
    ( SELECT detent_nodes.name
           FROM the_store.detent_nodes
          WHERE (detent_nodes.id = r.node)) AS node,
    r.message,
    r.output
   FROM ((the_store.detent_past r
     JOIN the_store.detent_tasks k ON ((k.id = r.task_id)))
     LEFT JOIN the_store.detent_triggers d ON ((d.id = r.trigger_id)))
  WHERE (r.first_seq = 0)
UNION ALL
 SELECT r.first_seq AS id,
    k.service,
    k.name AS task,
    d.name AS trigger_name,
    (to_timestamp(((r.scheduled_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS scheduled_time,
    (to_timestamp(((r.started_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS started_time,
    (to_timestamp(((r.finished_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS finished_time,
    r.status,
    r.rule,
    r.missed,
    r.attempt,
    ( SELECT detent_nodes.name
           FROM the_store.detent_nodes
          WHERE (detent_nodes.id = r.node)) AS node,
    r.message,
    r.output
   FROM ((the_store.detent_past r
     JOIN the_store.detent_tasks k ON ((k.id = r.task_id)))
     LEFT JOIN the_store.detent_triggers d ON ((d.id = r.trigger_id)))
  WHERE (r.first_seq <> 0)
UNION ALL
 SELECT COALESCE(NULLIF(r.first_seq, 0), r.seq) AS id,
    k.service,
    k.name AS task,
    d.name AS trigger_name,
    (to_timestamp(((r.scheduled_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS scheduled_time,
    (to_timestamp(((r.started_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS started_time,
    (to_timestamp(((NULL::bigint)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS finished_time,
        CASE
            WHEN (r.started_at IS NULL) THEN 'queued'::text
            ELSE 'running'::text
        END AS status,
    r.rule,
    0 AS missed,
    r.attempt,
    ( SELECT detent_nodes.name
           FROM the_store.detent_nodes
          WHERE (detent_nodes.id = r.node)) AS node,
    NULL::text AS message,
    NULL::text AS output
   FROM ((the_store.detent_live r
     JOIN the_store.detent_tasks k ON ((k.id = r.task_id)))
     LEFT JOIN the_store.detent_triggers d ON ((d.id = r.trigger_id)))
UNION ALL
 SELECT COALESCE(NULLIF(r.first_seq, 0), r.seq) AS id,
    k.service,
    k.name AS task,
    d.name AS trigger_name,
    (to_timestamp(((r.scheduled_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS scheduled_time,
    (to_timestamp(((NULL::bigint)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS started_time,
    (to_timestamp(((NULL::bigint)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS finished_time,
    'queued'::text AS status,
    r.rule,
    0 AS missed,
    r.attempt,
    NULL::text AS node,
    NULL::text AS message,
    NULL::text AS output
   FROM ((the_store.detent_queued r
     JOIN the_store.detent_tasks k ON ((k.id = r.task_id)))
     LEFT JOIN the_store.detent_triggers d ON ((d.id = r.trigger_id)));
CREATE VIEW the_store.tasks AS
 SELECT detent_tasks.service,
    detent_tasks.name,
    detent_tasks.description,
    detent_tasks.class,
    detent_tasks.command,
    detent_tasks.url,
    detent_tasks.host,
    detent_tasks.concurrency,
    detent_tasks.overlap,
    detent_tasks.timeout,
    detent_tasks.retries,
    detent_tasks.backoff,
    detent_tasks.recover,
    detent_tasks.params,
    detent_tasks.shell,
    detent_tasks.dir,
    detent_tasks.run_as,
    detent_tasks.env,
    detent_tasks.uninstall_status,
    detent_tasks.method,
    detent_tasks.headers,
    detent_tasks.body,
    detent_tasks.problem
   FROM the_store.detent_tasks
  WHERE (detent_tasks.presence = 'present'::text);
CREATE VIEW the_store.triggers AS
 SELECT d.service,
    d.name,
    k.name AS task,
    d.schedule,
    d.zone,
    d.priority,
        CASE
            WHEN (d.presence <> 'present'::text) THEN 'removed'::text
            WHEN (COALESCE(d.problem, k.problem) IS NOT NULL) THEN 'invalid'::text
            WHEN ((p.state = 'active'::text) AND (k.paused_at IS NOT NULL)) THEN 'paused'::text
            ELSE p.state
        END AS state,
    (to_timestamp(((
        CASE
            WHEN ((p.state = 'active'::text) AND (d.presence = 'present'::text) AND (d.problem IS NULL) AND (k.problem IS NULL) AND (k.paused_at IS NULL)) THEN p.next_at
            ELSE NULL::bigint
        END)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS next_fire_time,
    (to_timestamp(((p.prev_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS prev_fire_time,
    p.fire_count,
    p.misfire_count,
        CASE
            WHEN (p.last_record <> 0) THEN COALESCE(( SELECT detent_past.status
               FROM the_store.detent_past
              WHERE (detent_past.seq = p.last_record)), ( SELECT detent_past.status
               FROM the_store.detent_past
              WHERE (detent_past.seq = COALESCE(( SELECT detent_live.previous
                       FROM the_store.detent_live
                      WHERE (detent_live.seq = p.last_record)), ( SELECT detent_queued.previous
                       FROM the_store.detent_queued
                      WHERE (detent_queued.seq = p.last_record))))), ( SELECT 'running'::text
               FROM the_store.detent_live
              WHERE ((detent_live.seq = p.last_record) AND (detent_live.started_at IS NOT NULL))), 'queued'::text)
            ELSE NULL::text
        END AS last_status,
    (to_timestamp(((d.start_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS start_time,
    (to_timestamp(((d.end_at)::double precision / (1000.0)::double precision)))::timestamp(3) with time zone AS end_time,
    COALESCE(d.misfire, 'smart'::text) AS misfire,
    d.calendar,
    d.jitter,
    d.params,
    d.description,
        CASE
            WHEN (d.presence = 'present'::text) THEN COALESCE(d.problem, k.problem)
            ELSE NULL::text
        END AS problem
   FROM ((the_store.detent_triggers d
     JOIN the_store.detent_progress p ON ((p.id = d.id)))
     JOIN the_store.detent_tasks k ON ((k.id = d.task_id)))
  WHERE (d.presence <> 'deleted'::text);
INSERT INTO the_store.detent_calendars VALUES ('shop', 'weekends', 'weekdays sun', 8234433250425282597);
INSERT INTO the_store.detent_changes VALUES (1, 'service', 0, 0);
INSERT INTO the_store.detent_changes VALUES (2, 'task', 1, 6);
INSERT INTO the_store.detent_changes VALUES (3, 'trigger', 1, 7);
INSERT INTO the_store.detent_changes VALUES (4, 'queued', 4, 5);
INSERT INTO the_store.detent_changes VALUES (5, 'trigger', 1, 1);
INSERT INTO the_store.detent_changes VALUES (6, 'task', 2, 2);
INSERT INTO the_store.detent_changes VALUES (7, 'task', 1, 1);
INSERT INTO the_store.detent_changes VALUES (8, 'all-of-task', 1, 1);
INSERT INTO the_store.detent_changes VALUES (9, 'trigger', 8, 8);
INSERT INTO the_store.detent_edits VALUES (1, NULL, 8, 1799096437677, 'SQL (detent)', 'reshape', NULL, NULL, 'active', 3944678400000, 'at 2095-01-01T00:00:00Z', 'UTC');
INSERT INTO the_store.detent_edits VALUES (2, NULL, 9, 1799096437681, 'SQL (detent)', 'afresh', NULL, NULL, 'active', NULL, NULL, NULL);
INSERT INTO the_store.detent_format VALUES (1);
INSERT INTO the_store.detent_live VALUES (3, 0, 1, 6, 7, 0, 1, 1, 1799096434567, 'grace', NULL, 0, 0, 0, 1, 1799096434578);
INSERT INTO the_store.detent_nodes VALUES (1, 'old', 'shop-1', 4483, '80b40333cf8800aa', 'alive', 1799096434571, 1799096436576, 4, '{"class log":"","class noop":"","host 127.0.0.1":"","host ::1":"","host old":"","host shop-1":"","http":"","service shop":""}');
INSERT INTO the_store.detent_past VALUES (1, 0, 1, 3, 4, 0, 1, 1, 1799096434567, 'grace', NULL, 1, 1799096434577, 1799096434577, 'succeeded', 0, NULL, 'hello');
INSERT INTO the_store.detent_past VALUES (2, 0, 1, 5, 6, 0, 1, 1, 1799096434567, 'grace', NULL, 1, 1799096434577, 1799096434578, 'failed', 0, 'exit status 3: no luck', 'no luck
');
INSERT INTO the_store.detent_past VALUES (4, 0, 1, 4, 5, 0, 1, 1, 1799096434587, 'after', '{"DETENT_AFTER_MESSAGE":"","DETENT_AFTER_RUN_ID":"1","DETENT_AFTER_SERVICE":"shop","DETENT_AFTER_STATUS":"succeeded","DETENT_AFTER_TASK":"hourly"}', 1, 1799096434590, 1799096434590, 'succeeded', 0, NULL, NULL);
INSERT INTO the_store.detent_progress VALUES (2, 'active', 1799136000000, NULL, 0, 0, 0, 0, 1799096434567);
INSERT INTO the_store.detent_progress VALUES (3, 'active', 1799164800000, NULL, 0, 0, 0, 0, 1799096434567);
INSERT INTO the_store.detent_progress VALUES (4, 'active', 1799100034567, 1799096434567, 1, 0, 1, 1, 1799096434576);
INSERT INTO the_store.detent_progress VALUES (7, 'complete', NULL, 1799096434567, 1, 0, 3, 1, 1799096434576);
INSERT INTO the_store.detent_progress VALUES (5, 'active', NULL, 1799096434587, 1, 0, 4, 1, 1799096434587);
INSERT INTO the_store.detent_progress VALUES (6, 'complete', NULL, 1799096434567, 1, 0, 5, 2, 1799096434587);
INSERT INTO the_store.detent_progress VALUES (1, 'active', 1799178360993, NULL, 0, 0, 0, 0, 1799096436543);
INSERT INTO the_store.detent_progress VALUES (8, 'active', NULL, NULL, 0, 0, 0, 0, 1799096436637);
INSERT INTO the_store.detent_progress VALUES (9, 'active', NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO the_store.detent_queued VALUES (5, 2, 2, 5, 6, 2, 2, 1, 1799096434567, 'grace', NULL, 1, 0, 0, 1799182834578, 1799096434587);
INSERT INTO the_store.detent_services VALUES ('shop', '/srv/shop/tasks.xml', NULL, 1);
INSERT INTO the_store.detent_store VALUES (6, 9, 5, 9, 8858768631451073799);
INSERT INTO the_store.detent_tasks VALUES (3, 'shop', 'hourly', NULL, 'log', NULL, NULL, NULL, NULL, NULL, '{"message":"hello"}', '1', 'wait', NULL, 0, '1s..1h', 'false', NULL, NULL, NULL, NULL, NULL, NULL, 'present', 'declared', 1801089642564183429, 'shop-1', NULL, NULL, 0, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_tasks VALUES (4, 'shop', 'next', NULL, 'noop', NULL, NULL, NULL, NULL, NULL, NULL, '1', 'wait', NULL, 0, '1s..1h', 'false', NULL, NULL, NULL, NULL, NULL, NULL, 'present', 'declared', 8632950950647775539, 'shop-1', NULL, NULL, 0, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_tasks VALUES (5, 'shop', 'flaky', NULL, NULL, 'echo no luck; exit 3', NULL, NULL, NULL, NULL, NULL, '1', 'wait', NULL, 1, '1d', 'false', NULL, NULL, '/srv/shop', NULL, NULL, NULL, 'present', 'declared', 1212951896282314779, 'shop-1', NULL, NULL, 0, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_tasks VALUES (6, 'shop', 'cut-off', NULL, NULL, 'sleep 100', NULL, NULL, NULL, NULL, NULL, '1', 'wait', NULL, 0, '1s..1h', 'false', NULL, NULL, '/srv/shop', NULL, NULL, NULL, 'present', 'declared', 3984883056160733539, 'shop-1', NULL, NULL, 0, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_tasks VALUES (2, 'shop', 'call', NULL, NULL, NULL, 'http://127.0.0.1:9/a http://127.0.0.1:9/b', 'POST', '{"X-Key":"${env:KEY}"}', '{"a": 1}', NULL, '3', 'replace', NULL, 0, '30s', 'false', 'elsewhere', NULL, '/srv/shop', NULL, NULL, NULL, 'present', 'declared', 7081713202558794369, 'shop-1', NULL, 1799096436569, 0, 'paused', 'root@shop-1', 1799096436569);
INSERT INTO the_store.detent_tasks VALUES (1, 'shop', 'export', 'Every option of a command', NULL, './export.sh', NULL, NULL, NULL, NULL, '{"blank":"","region":"東"}', 'unlimited', 'skip', '1h30m', 9, '0s..5m', 'true', 'elsewhere', '/bin/bash', '/srv/shop/out', 'nobody', '{"LANG":"C"}', 3, 'present', 'declared', 1472807849286422855, 'shop-1', NULL, NULL, 0, 'changed', 'SQL (detent)', 1799096436599);
INSERT INTO the_store.detent_triggers VALUES (2, 2, 'call-a1b734', 'daily 09:00', 'Europe/Berlin', 5, NULL, NULL, NULL, NULL, NULL, NULL, 1799096434567, NULL, 'present', NULL, 'shop', NULL, 'unnamed', 5826419979107452839, NULL, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_triggers VALUES (3, 2, 'call-2db3d3', 'daily 17:00', 'Europe/Berlin', 5, NULL, NULL, NULL, NULL, NULL, NULL, 1799096434567, NULL, 'present', NULL, 'shop', NULL, 'unnamed', 1646604048757145663, NULL, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_triggers VALUES (4, 3, 'hourly', 'every 1h', 'Europe/Berlin', 5, NULL, NULL, NULL, NULL, NULL, NULL, 1799096434567, NULL, 'present', NULL, 'shop', NULL, 'unnamed', 4572083566665099357, NULL, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_triggers VALUES (5, 4, 'next', 'after hourly succeeded', 'Europe/Berlin', 5, NULL, NULL, NULL, NULL, NULL, NULL, 1799096434567, NULL, 'present', NULL, 'shop', NULL, 'unnamed', 3456609178682102381, 3, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_triggers VALUES (6, 5, 'flaky', 'in 0s', 'Europe/Berlin', 5, NULL, NULL, NULL, NULL, NULL, NULL, 1799096434567, NULL, 'present', NULL, 'shop', NULL, 'unnamed', 684656696146026487, NULL, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_triggers VALUES (7, 6, 'cut-off', 'in 0s', 'Europe/Berlin', 5, NULL, NULL, NULL, NULL, NULL, NULL, 1799096434567, NULL, 'present', NULL, 'shop', NULL, 'unnamed', 2597117379714363359, NULL, 'added', '/srv/shop/tasks.xml', 1799096434567);
INSERT INTO the_store.detent_triggers VALUES (1, 1, 'nightly', '45 3 * * *', 'Asia/Shanghai', 0, 1798761600000, 4070908800000, 'fire-once', 'weekends', '1m30s', '{"full":"yes"}', 1799096436543, NULL, 'present', NULL, 'shop', 'Every option of a timer', 'declared', 8746780273253532123, NULL, 'changed', 'root@shop-1', 1799096436543);
INSERT INTO the_store.detent_triggers VALUES (8, 4, 'reminder', 'at 2095-01-01T00:00:00Z', 'UTC', 5, NULL, NULL, NULL, NULL, '60 s', '{"order":"42"}', 1799096436637, NULL, 'present', NULL, 'shop', NULL, 'added', 4301427089800391607, NULL, 'changed', 'SQL (detent)', 1799096437677);
INSERT INTO the_store.detent_triggers VALUES (9, 4, 'typo', 'whenever', 'UTC', 5, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'present', NULL, 'shop', NULL, 'added', 0, NULL, 'added', 'SQL (detent)', 1799096437681);
ALTER TABLE ONLY the_store.detent_calendars
    ADD CONSTRAINT detent_calendars_pkey PRIMARY KEY (service, name);
ALTER TABLE ONLY the_store.detent_changes
    ADD CONSTRAINT detent_changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY the_store.detent_edits
    ADD CONSTRAINT detent_edits_pkey PRIMARY KEY (id);
ALTER TABLE ONLY the_store.detent_job_states
    ADD CONSTRAINT detent_job_states_pkey PRIMARY KEY (task_id);
ALTER TABLE ONLY the_store.detent_live
    ADD CONSTRAINT detent_live_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY the_store.detent_nodes
    ADD CONSTRAINT detent_nodes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY the_store.detent_past
    ADD CONSTRAINT detent_past_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY the_store.detent_progress
    ADD CONSTRAINT detent_progress_pkey PRIMARY KEY (id);
ALTER TABLE ONLY the_store.detent_queued
    ADD CONSTRAINT detent_queued_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY the_store.detent_services
    ADD CONSTRAINT detent_services_pkey PRIMARY KEY (name);
ALTER TABLE ONLY the_store.detent_spent
    ADD CONSTRAINT detent_spent_pkey PRIMARY KEY (trigger_id, due_at);
ALTER TABLE ONLY the_store.detent_tasks
    ADD CONSTRAINT detent_tasks_name_service_key UNIQUE (name, service);
ALTER TABLE ONLY the_store.detent_tasks
    ADD CONSTRAINT detent_tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY the_store.detent_triggers
    ADD CONSTRAINT detent_triggers_name_service_key UNIQUE (name, service);
ALTER TABLE ONLY the_store.detent_triggers
    ADD CONSTRAINT detent_triggers_pkey PRIMARY KEY (id);
CREATE INDEX detent_changes_stops ON the_store.detent_changes USING btree (last_id) WHERE ((kind = 'cancel'::text) OR (kind = 'replace'::text));
CREATE INDEX detent_nodes_live ON the_store.detent_nodes USING btree (id) WHERE (state = ANY (ARRAY['alive'::text, 'draining'::text]));
CREATE INDEX detent_past_repeats ON the_store.detent_past USING btree (first_seq) WHERE (first_seq <> 0);
CREATE INDEX detent_past_unsuccessful ON the_store.detent_past USING btree (seq) WHERE (status <> 'succeeded'::text);
CREATE INDEX detent_past_untriggered ON the_store.detent_past USING btree (task_id, seq) WHERE (trigger_id = 0);
CREATE INDEX detent_queued_by_task ON the_store.detent_queued USING btree (task_id);
CREATE INDEX detent_queued_by_trigger ON the_store.detent_queued USING btree (trigger_id);
CREATE INDEX detent_queued_repeats ON the_store.detent_queued USING btree (first_seq) WHERE (first_seq <> 0);
CREATE INDEX detent_triggers_by_task ON the_store.detent_triggers USING btree (task_id, id);
CREATE INDEX detent_triggers_declared ON the_store.detent_triggers USING btree (service) WHERE (origin <> 'added'::text);
CREATE INDEX detent_triggers_following ON the_store.detent_triggers USING btree (follows) WHERE (follows IS NOT NULL);
CREATE INDEX detent_triggers_invalid ON the_store.detent_triggers USING btree (id) WHERE (problem IS NOT NULL);
CREATE INDEX detent_triggers_removed ON the_store.detent_triggers USING btree (id) WHERE (presence = 'removed'::text);
CREATE TRIGGER detent_delete INSTEAD OF DELETE ON the_store.tasks FOR EACH ROW EXECUTE FUNCTION the_store.detent_delete_tasks();
CREATE TRIGGER detent_delete INSTEAD OF DELETE ON the_store.triggers FOR EACH ROW EXECUTE FUNCTION the_store.detent_delete_triggers();
CREATE TRIGGER detent_insert INSTEAD OF INSERT ON the_store.tasks FOR EACH ROW EXECUTE FUNCTION the_store.detent_insert_tasks();
CREATE TRIGGER detent_insert INSTEAD OF INSERT ON the_store.triggers FOR EACH ROW EXECUTE FUNCTION the_store.detent_insert_triggers();
CREATE TRIGGER detent_update INSTEAD OF UPDATE ON the_store.tasks FOR EACH ROW EXECUTE FUNCTION the_store.detent_update_tasks();
CREATE TRIGGER detent_update INSTEAD OF UPDATE ON the_store.triggers FOR EACH ROW EXECUTE FUNCTION the_store.detent_update_triggers();
