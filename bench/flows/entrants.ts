// The rows that several jobs share, less the parts of their configs that differ.
import type { Agent } from '../agents/agent.ts';
import { fluentBit, flume, millrace } from '../agents/index.ts';
import type { Entrant } from '../harness/job.ts';
import { servingMetrics } from '../harness/metrics.ts';
import type { Trial } from '../harness/trial.ts';
import * as fluentBitConfig from './fluent-bit-config.ts';
import { type ChannelType, oneFlow, type Properties } from './flume-config.ts';

export type Parts = readonly [source: Properties, channel: Properties, sink: Properties];

export interface OneFlow {
  /** A file sink of Millrace syncs too. */
  readonly toFiles: boolean;
  /** The part of the lines for Flume's file channel, which would need over a minute a run for all. */
  readonly flumeFileShare: number;
  readonly servesMetrics?: boolean;
  parts(trial: Trial, home: string): Parts;
}

/** Millrace or Flume, with one source, one channel and one sink. */
export function oneFlowEntrant(agent: Agent, mode: ChannelType | 'kafka', flow: OneFlow): Entrant {
  const onDisk = mode === 'file';
  const synced = [onDisk && 'channel', flow.toFiles && agent === millrace && 'output'].filter(Boolean);
  return {
    agent,
    mode,
    onDisk,
    sync: synced.length > 0 ? `${synced.join(' and ')}, every commit` : 'none',
    share: agent === flume && onDisk ? flow.flumeFileShare : 1,
    async start(trial) {
      const launched = flow.servesMetrics ? await servingMetrics(agent, trial) : agent;
      trial.launch(launched, (home) => oneFlow(...flow.parts(trial, home)));
    },
  };
}

/** Fluent Bit, tailing the trial's input directory into `output`. */
export function fluentBitTailer(
  storage: fluentBitConfig.Storage,
  output: (trial: Trial) => string,
  buffer?: string,
): Entrant {
  return {
    agent: fluentBit,
    mode: storage,
    onDisk: storage === 'disk',
    sync: storage === 'disk' ? 'buffer (storage.sync full)' : 'none',
    start: (trial) =>
      trial.launch(
        fluentBit,
        (home) =>
          fluentBitConfig.service(storage, home) +
          fluentBitConfig.tailInput(storage, trial.inputDir, home, buffer) +
          output(trial),
      ),
  };
}
