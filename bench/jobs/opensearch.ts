import { join } from 'node:path';
import { millrace } from '../agents/index.ts';
import { channel, LARGE_BATCHES, oneFlow, taildirSource } from '../flows/flume-config.ts';
import { taildirEntrant } from '../flows/tail-to-file.ts';
import { type Destination, measureRate } from '../harness/destination.ts';
import type { Entrant, Job } from '../harness/job.ts';
import { memoryUnderLoad } from '../harness/targets.ts';
import type { Trial } from '../harness/trial.ts';
import { accessLog } from '../input/lines.ts';
import { Tally } from '../input/tally.ts';

const INDEX = 'bench';
/** The server sets the pace, and it shares the CPUs with the agent. */
const SHARE = 1 / 40;
/** Each look costs the server some of its time. */
const POLL_MS = 50;

interface Page {
  readonly _scroll_id: string;
  readonly hits: { readonly hits: readonly { readonly _source: { readonly '@message': string } }[] };
}

interface Stats {
  readonly _all: { readonly primaries: { readonly indexing: { readonly index_total: number } } };
}

async function urlOf(trial: Trial): Promise<string> {
  return (await trial.services.get('opensearch')).OPENSEARCH_URL;
}

async function ask<Answer>(method: string, url: string, body?: object): Promise<Answer> {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
  if (!response.ok) throw new Error(`OpenSearch answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as Answer;
}

async function emptyIndex(trial: Trial): Promise<Destination> {
  const url = await urlOf(trial);
  const index = `${url}/${INDEX}`;
  await ask('DELETE', `${index}?ignore_unavailable=true`);
  await ask('PUT', index);
  return {
    async progress() {
      await trial.pause(POLL_MS);
      return (await ask<Stats>('GET', `${index}/_stats/indexing`))._all.primaries.indexing.index_total;
    },
    goal: (sent) => sent.lines,
    async read() {
      const tally = new Tally();
      await ask('POST', `${index}/_refresh`);
      let page = await ask<Page>('POST', `${index}/_search?scroll=1m`, { size: 10_000, sort: '_doc' });
      while (page.hits.hits.length > 0) {
        for (const hit of page.hits.hits) tally.add(hit._source['@message']);
        page = await ask<Page>('POST', `${url}/_search/scroll`, { scroll: '1m', scroll_id: page._scroll_id });
      }
      return tally;
    },
  };
}

const entrant: Entrant = {
  ...taildirEntrant(millrace, 'file', LARGE_BATCHES),
  share: SHARE,
  async start(trial) {
    const sink = { type: 'opensearch', hostNames: await urlOf(trial), indexName: INDEX, indexNameBuilder: 'simple' };
    trial.launch(millrace, (home) =>
      oneFlow(
        taildirSource(trial.inputDir, home, LARGE_BATCHES),
        channel('file', join(home, 'c1'), LARGE_BATCHES),
        sink,
      ),
    );
  },
};

/** It has no peer: Flume's sink speaks a protocol that OpenSearch no longer has. */
export const opensearch: Job = {
  name: 'opensearch',
  description: 'an access log, through a channel, to a real OpenSearch index',
  unit: 'lines/s',
  entrants: [entrant],
  targets: [memoryUnderLoad],
  async measure(trial, { start }) {
    const input = trial.inputs.get(accessLog, trial.lines);
    const index = await emptyIndex(trial);
    trial.stage(input);
    await start(trial);
    return measureRate(trial, index, input.tally);
  },
};
