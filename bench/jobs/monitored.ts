import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { millrace } from '../agents/index.ts';
import { LARGE_BATCHES } from '../flows/flume-config.ts';
import { shipBacklog, taildirEntrant } from '../flows/tail-to-file.ts';
import type { Entrant, Job } from '../harness/job.ts';
import { servingMetrics } from '../harness/metrics.ts';
import { ours, ratio } from '../harness/targets.ts';
import type { Trial } from '../harness/trial.ts';
import { accessLog } from '../input/lines.ts';

/** As often as an open dashboard asks. Prometheus asks far less often. */
const POLL_MS = 1000;

const plain = taildirEntrant(millrace, 'file', LARGE_BATCHES);
const stateDirOf = (trial: Trial): string => join(trial.inputDir, '../state');

const watched: Entrant = {
  ...plain,
  mode: 'watched',
  async start(trial) {
    const agent = await servingMetrics(millrace, trial, '--ui', '0', '--state-dir', stateDirOf(trial));
    await taildirEntrant(agent, 'file', LARGE_BATCHES).start(trial);
  },
};

async function ask(url: string, headers: Record<string, string> = {}): Promise<void> {
  const [response] = (await once(get(url, { headers }), 'response')) as [IncomingMessage];
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}: ${answer}`);
}

/** Scrapes the metrics and asks what the page asks, from the moment that both are up. */
async function look(trial: Trial): Promise<void> {
  const linkFile = join(stateDirOf(trial), 'control/dashboard-link');
  await trial.waitFor(() => Number(existsSync(linkFile)), 1, 20);
  const [address, token] = readFileSync(linkFile, 'utf8').trim().split('#token=');
  await ask(`http://127.0.0.1:${await trial.port('metrics')}/metrics/prometheus`);
  for (const path of ['report', 'history']) await ask(`${address}api/${path}`, { authorization: `Bearer ${token}` });
}

export const monitored: Job = {
  name: 'monitored',
  description: 'tail, with the metrics scraped and the dashboard polled every second',
  unit: 'lines/s',
  entrants: [plain, watched],
  targets: [ratio('watched to unwatched', ours('watched'), ours('file'), 0.97)],
  async measure(trial, entrant) {
    const shipping = shipBacklog(trial, entrant, trial.inputs.get(accessLog, trial.lines));
    if (entrant !== watched) return shipping;
    // The first look must succeed. A later one may meet an agent that has been stopped.
    const looking = setInterval(() => look(trial).catch(() => {}), POLL_MS);
    const [sample] = await Promise.all([shipping, look(trial)]).finally(() => clearInterval(looking));
    return sample;
  },
};
