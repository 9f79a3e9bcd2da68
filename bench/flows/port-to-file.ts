// Entrants that listen on the trial's port, and write to its output directory.
import { join } from 'node:path';
import type { Agent } from '../agents/agent.ts';
import { conclude, directory } from '../harness/destination.ts';
import type { Entrant, Job, Sample } from '../harness/job.ts';
import type { Trial } from '../harness/trial.ts';
import { accessLog, type LineKind } from '../input/lines.ts';
import type { Input } from '../input/store.ts';
import { LOOPBACK, type Sender } from '../senders/sender.ts';
import { jobBesideFlume, type Shares } from './beside-flume.ts';
import { type ChannelType, channel, fileRollSink, LARGE_BATCHES, oneFlow, type Properties } from './flume-config.ts';
import { taildirEntrant } from './tail-to-file.ts';

export const portOf = (trial: Trial): Promise<number> => trial.port('source');

/** For Millrace or Flume, with a source of this type. */
export function listenerEntrant(agent: Agent, type: ChannelType, source: string, share: number): Entrant {
  return {
    ...taildirEntrant(agent, type, LARGE_BATCHES),
    share,
    async start(trial) {
      const port = await portOf(trial);
      trial.launch(agent, (home) =>
        oneFlow(
          { type: source, ...addressKeys(source, port) },
          channel(type, join(home, 'c1'), LARGE_BATCHES),
          fileRollSink(trial.outputDir, LARGE_BATCHES),
        ),
      );
    },
  };
}

function addressKeys(source: string, port: number): Properties {
  // Without this name, Flume makes a header with none, which its file channel cannot store.
  if (source === 'netcatudp') return { bind: LOOPBACK, port, remoteAddress: 'sender' };
  if (source !== 'multiport_syslogtcp') return { [source.startsWith('syslog') ? 'host' : 'bind']: LOOPBACK, port };
  return { host: LOOPBACK, ports: port, batchSize: LARGE_BATCHES.batchSize, readBufferBytes: 1 << 20 };
}

export interface ListenerJob extends Pick<Job, 'name' | 'description'> {
  readonly source: string;
  /** What is sent. What arrives is the access log. */
  readonly kind: LineKind;
  readonly shares: Shares;
  sender(input: Input): Sender;
}

/** Millrace beside Flume. Their shares differ so much that start-up is left out: the clock starts with the first byte. */
export function listenerJob({ name, description, source, kind, shares, sender }: ListenerJob): Job {
  const measure: Job['measure'] = (trial, entrant) =>
    measureSending(trial, entrant, sender(trial.inputs.get(kind, trial.lines)));
  return jobBesideFlume({ name, description, measure }, shares, (agent, type, share) =>
    listenerEntrant(agent, type, source, share),
  );
}

export async function measureSending(trial: Trial, entrant: Entrant, sender: Sender): Promise<Sample> {
  const { tally } = trial.inputs.get(accessLog, trial.lines);
  const output = directory(trial.outputDir);
  await entrant.start(trial);
  const send = await sender.connect(trial, await portOf(trial));
  const began = performance.now();
  await send();
  const sent = performance.now();
  await trial.waitFor(() => output.progress(), output.goal(tally));
  // Flume's sink sleeps for seconds between polls, which would hide the speed of its source.
  const ended = sender.isAcknowledged ? sent : performance.now();
  return conclude(trial, output, tally, (tally.lines * 1000) / (ended - began));
}
