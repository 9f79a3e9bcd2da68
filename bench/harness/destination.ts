import { createReadStream, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Tally } from '../input/tally.ts';
import type { Reader } from '../stores/readers.ts';
import type { Sample } from './job.ts';
import { committed, METRICS_POLL_MS } from './metrics.ts';
import type { Trial } from './trial.ts';

/** Where lines arrive: watched cheaply while the clock runs, and read in full afterwards. */
export interface Destination {
  /** How much has arrived so far, in the unit of `goal`. */
  progress(): number | Promise<number>;
  /** What `progress` returns once these lines are all there. */
  goal(sent: Tally): number;
  read(): Promise<Tally>;
  /** How often to ask for `progress`, if that is too dear to do every 5 ms. */
  readonly pollMs?: number;
}

/** Every file under a directory. Progress is their size, so nothing is read during the timing. */
export function directory(dir: string): Destination {
  return {
    progress: () =>
      filesUnder(dir).reduce(
        // A sink may rename a file between the listing and the stat.
        (sum, file) => sum + (statSync(file, { throwIfNoEntry: false })?.size ?? 0),
        0,
      ),
    goal: (sent) => sent.bytes,
    async read() {
      const tally = new Tally();
      for (const file of filesUnder(dir)) {
        await tally.addStream(createReadStream(file, { highWaterMark: 1 << 20 }));
      }
      return tally;
    },
  };
}

/** Files of a size that cannot be foretold. Progress is what the sink has committed, so the agent must serve metrics. */
export function encodedFiles(trial: Trial, reader: Reader, files = () => filesUnder(trial.outputDir)): Destination {
  return {
    pollMs: METRICS_POLL_MS,
    progress: () => committed(trial, 'Take'),
    goal: (sent) => sent.lines,
    async read() {
      const tally = new Tally();
      for (const file of files()) await reader(file, tally);
      return tally;
    },
  };
}

/** Ends a trial: takes its usage, stops its agents, and checks what they delivered. */
export async function conclude(trial: Trial, destination: Destination, sent: Tally, value: number): Promise<Sample> {
  const usage = trial.usage();
  await trial.stop();
  (await destination.read()).assertMatches(sent);
  return { value, lines: sent.lines, ...usage };
}

/** Waits for the last line, and ends the trial with its lines a second since the first launch. A job that filters counts those `read`. */
export async function measureRate(
  trial: Trial,
  destination: Destination,
  sent: Tally,
  read: number = sent.lines,
): Promise<Sample> {
  await trial.waitFor(() => destination.progress(), destination.goal(sent), destination.pollMs);
  return conclude(trial, destination, sent, read / (trial.elapsedMs() / 1000));
}

export function filesUnder(dir: string): string[] {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(join(dir, entry.name)) : [join(dir, entry.name)],
  );
}
