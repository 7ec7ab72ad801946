// The parts of the API's replies that the console uses. openapi.json describes them whole.

interface Page<Item> {
  items: Item[];
  next: number | null;
}

interface Trigger {
  service: string;
  name: string;
  task: string;
  description: string | null;
  schedule: string;
  meaning: string | null;
  zone: string;
  state: string;
  priority: number;
  misfire: string;
  calendar: string | null;
  params: Record<string, string>;
  next_fire_time: string | null;
  held_time: string | null;
  prev_fire_time: string | null;
  fire_count: number;
  misfire_count: number;
  last_status: string | null;
  problem: string | null;
  next_times?: string[];
}

interface Task {
  service: string;
  name: string;
  description: string | null;
  class: string | null;
  command: string | null;
  http: { method: string; urls: string[] } | null;
  paused: boolean;
  retiring: boolean;
  problem: string | null;
}

interface Run {
  id: number;
  attempt: number;
  service: string;
  task: string;
  trigger_name: string | null;
  scheduled_time: string;
  ready_time: string;
  params: Record<string, string>;
  started_time: string | null;
  finished_time: string | null;
  status: string;
  rule: string | null;
  missed: number;
  node: string | null;
  message: string | null;
  output: string | null;
  earlier_attempts?: Run[];
}

interface ClusterNode {
  name: string;
  host: string;
  pid: number;
  state: string;
  started: string;
  last_seen: string;
  running: number;
}

interface Service {
  name: string;
  file: string | null;
  load_error: string | null;
  problems: string[];
}

interface Lane {
  trigger: Trigger;
  runs: Run[];
  more_runs: boolean;
  times: string[];
  more_times: boolean;
}

interface Status {
  version: string;
  time: string;
  problems: string[];
  store_error: string | null;
  threads: number;
  busy_threads: number;
  running: number;
  scheduled: number;
  token: { name: string; writes: boolean; service: string | null };
}

interface Explanation {
  lines: { topic: string; text: string }[];
}

interface Preview {
  meaning: string;
  zone: string;
  times: string[];
}

/** Where the viewer is: `#/triggers/billing/nightly?before=7` has `names` of `billing` and `nightly`. */
interface Place {
  section: string;
  names: string[];
  query: Record<string, string>;
}

type Query = Record<string, string | number | boolean | null | undefined>;
type Child = Node | string | number | false | null | undefined | Child[];
