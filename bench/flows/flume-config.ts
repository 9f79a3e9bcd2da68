import { join } from 'node:path';

/** Keys of one component, without its prefix. An undefined value leaves the default in force. */
export type Properties = Readonly<Record<string, string | number | undefined>>;

export type Topology = Readonly<Record<'sources' | 'channels' | 'sinks', Readonly<Record<string, Properties>>>>;

/** Sizes, in events. Those left out keep Flume's defaults. */
export interface Tuning {
  readonly batchSize?: number;
  readonly transactionCapacity?: number;
  readonly capacity?: number;
}

export const CHANNEL_TYPES = ['file', 'memory'] as const;
export type ChannelType = (typeof CHANNEL_TYPES)[number];

export const LARGE_BATCHES: Tuning = {
  batchSize: 10_000,
  transactionCapacity: 10_000,
  capacity: 1_000_000,
};

/** The properties file of an agent named a1. Millrace and Flume get the same text. */
export function flumeConfig(topology: Topology): string {
  const lines: string[] = [];
  for (const [kind, components] of Object.entries(topology)) {
    lines.push(`a1.${kind} = ${Object.keys(components).join(' ')}`);
    for (const [name, properties] of Object.entries(components)) {
      for (const [key, value] of Object.entries(properties)) {
        if (value === undefined) continue;
        lines.push(`a1.${kind}.${name}.${key} = ${String(value).replaceAll('\\', '\\\\')}`);
      }
    }
  }
  return `${lines.join('\n')}\n`;
}

/** The config of one source, one channel and one sink. */
export function oneFlow(source: Properties | undefined, c1: Properties, sink: Properties | undefined): string {
  return flumeConfig({
    sources: source ? { r1: { ...source, channels: 'c1' } } : {},
    channels: { c1 },
    sinks: sink ? { k1: { ...sink, channel: 'c1' } } : {},
  });
}

export function taildirSource(inputDir: string, home: string, tuning: Tuning): Properties {
  return {
    type: 'TAILDIR',
    filegroups: 'logs',
    'filegroups.logs': join(inputDir, '.*[.]log'),
    positionFile: join(home, 'positions.json'),
    batchSize: tuning.batchSize,
  };
}

/** A file channel keeps its files under `dir`. */
export function channel(type: ChannelType, dir: string, tuning: Tuning): Properties {
  const { capacity, transactionCapacity } = tuning;
  const storage = { checkpointDir: join(dir, 'checkpoint'), dataDirs: join(dir, 'data') };
  return { type, capacity, transactionCapacity, ...(type === 'file' ? storage : {}) };
}

export function fileRollSink(outputDir: string, tuning: Tuning): Properties {
  return {
    type: 'file_roll',
    'sink.directory': outputDir,
    'sink.rollInterval': 0,
    'sink.batchSize': tuning.batchSize,
  };
}
