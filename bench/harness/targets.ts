import { flume, millrace } from '../agents/index.ts';
import type { Entrant, Finisher, Sample, Target, Unit } from './job.ts';

/** Picks rows of a job's table. */
export type Rows = (entrant: Entrant) => boolean;

export const ours =
  (mode: string): Rows =>
  (entrant) =>
    entrant.agent === millrace && entrant.mode === mode;

export const anyPeer: Rows = (entrant) => entrant.agent !== millrace;

/** A floor for our rate, divided by that of the fastest among `rivals`. */
export function ratio(description: string, subject: Rows, rivals: Rows, limit: number): Target {
  return {
    description,
    bound: 'at least',
    limit,
    unit: 'x',
    read(finishers) {
      const own = fastest(finishers, subject);
      const rival = fastest(finishers, rivals);
      if (!own || !rival) return undefined;
      return { value: own.median.value / rival.median.value, against: rival.entrant };
    },
  };
}

export const twiceFlume: readonly Target[] = ['file', 'memory'].map((mode) =>
  ratio(
    `to Flume, both on the ${mode} channel`,
    ours(mode),
    (rival) => rival.agent === flume && rival.mode === mode,
    2,
  ),
);

/** A ceiling for one figure of our run on the file channel. */
export function ceiling(description: string, limit: number, unit: Unit, figure: keyof Sample = 'value'): Target {
  return {
    description,
    bound: 'at most',
    limit,
    unit,
    read(finishers) {
      const own = finishers.find(({ entrant }) => ours('file')(entrant));
      return own && { value: own.median[figure] };
    },
  };
}

export const memoryUnderLoad: Target = ceiling('peak memory, file channel', 200, 'MB', 'peakRssMb');

/** What every main job must meet. Only the margin over peers in any mode differs between them. */
export function throughputTargets(overAnyPeer: number): Target[] {
  const diskPeer: Rows = (entrant) => anyPeer(entrant) && entrant.onDisk;
  return [
    ratio('file channel to the fastest peer on disk', ours('file'), diskPeer, 3),
    ratio('file channel to the fastest peer', ours('file'), anyPeer, overAnyPeer),
    memoryUnderLoad,
  ];
}

function fastest(finishers: readonly Finisher[], rows: Rows): Finisher | undefined {
  return finishers.filter(({ entrant }) => rows(entrant)).sort((a, b) => b.median.value - a.median.value)[0];
}
