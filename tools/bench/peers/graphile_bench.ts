// Measures how fast graphile-worker drains n due no-op jobs, and prints one JSON line.
//
//   npm install --prefix tools
//   node tools/bench/peers/graphile_bench.ts URL N
//
// The schema graphile_bench is dropped and made again in that database. The jobs are one-shots: unlike a
// trigger's fires, they store no next time and leave no history. `npm run check` checks this file's types.
import { setTimeout as sleep } from "node:timers/promises";
import { Logger, makeWorkerUtils, run } from "graphile-worker";

const [connectionString, count] = process.argv.slice(2);
if (!connectionString || !/^[1-9]\d*$/.test(count ?? "")) {
  console.error("usage: node graphile_bench.ts URL N");
  process.exit(2);
}

const WARM_UP_JOBS = 10_000;
const JOBS_PER_ADD = 10_000;
const schema = "graphile_bench";

const logger = new Logger(() => (level, message) => {
  if (level === "error") console.error(message);
});

// Tuned in its favour: it fetches 500 jobs at a time, and records outcomes in batches.
const preset: GraphileConfig.Preset = {
  worker: {
    connectionString,
    schema,
    concurrentJobs: 24,
    maxPoolSize: 25,
    localQueue: { size: 500 },
    completeJobBatchDelay: 0,
    failJobBatchDelay: 0,
  },
};
const utils = await makeWorkerUtils({ preset, logger });

const sql = (text: string) => utils.withPgClient((client) => client.query(text));

/** Loads the jobs, then times a runner from its start until the last outcome is stored. Returns jobs a second. */
async function burst(jobs: number): Promise<number> {
  await sql(`truncate ${schema}._private_jobs`);
  for (let added = 0; added < jobs; added += JOBS_PER_ADD) {
    const length = Math.min(JOBS_PER_ADD, jobs - added);
    await utils.addJobs(Array.from({ length }, () => ({ identifier: "noop", payload: {} })));
  }
  await sql(`analyze ${schema}._private_jobs`);

  let left = jobs;
  const noop = () => void --left;
  const start = performance.now();
  const runner = await run({ preset, logger, taskList: { noop }, parsedCronItems: [], noHandleSignals: true });
  while (left > 0 || (await sql(`select 1 from ${schema}._private_jobs limit 1`)).rowCount) await sleep(5);
  const seconds = (performance.now() - start) / 1000;
  await runner.stop();
  return jobs / seconds;
}

await sql(`drop schema if exists ${schema} cascade`);
await utils.migrate();
await burst(WARM_UP_JOBS);
const rate = await burst(Number(count));
await sql(`drop schema ${schema} cascade`);
await utils.release();
console.log(JSON.stringify({ fires_per_s: Math.round(rate) }));
