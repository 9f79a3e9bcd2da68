import type { ComponentReport } from './report.ts';

function scaled(value: number, units: readonly string[]): string {
  let rest = value;
  let unit = 0;
  for (; rest >= 999.5 && unit < units.length - 1; unit++) rest /= 1000;
  return `${Number(rest.toFixed(rest < 99.95 ? 1 : 0))}${units[unit]}`;
}

export const short = (count: number): string => scaled(count, ['', 'k', 'M', 'G', 'T']);
export const bytes = (count: number): string => scaled(count, [' B', ' kB', ' MB', ' GB', ' TB']);
export const whole = (count: number): string => count.toLocaleString('en-US');
export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export function duration(seconds: number): string {
  if (seconds < 10) return `${Number(Math.max(0, seconds).toFixed(1))} s`;
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} d`;
}

/** A count at one moment. It begins again at 0 when a reload replaces its component. */
export interface Reading {
  readonly time: number;
  readonly count: number;
}

export function rateBetween(before: Reading | undefined, now: Reading): number {
  if (!before || now.time <= before.time) return 0;
  return ((now.count - (now.count < before.count ? 0 : before.count)) * 1000) / (now.time - before.time);
}

/** From 0 to 1. A channel with no capacity of its own counts as empty. */
export function fillOf({ values }: ComponentReport): number {
  return values.ChannelCapacity > 0 ? Math.min(1, values.ChannelSize / values.ChannelCapacity) : 0;
}

/** How far a source is behind, or how long a channel's oldest event has waited. Empty if there is nothing to say. */
export function lagOf({ values }: ComponentReport): string {
  if (values.OldestEventAgeSeconds >= 0.1) return `oldest ${duration(values.OldestEventAgeSeconds)}`;
  if (values.BytesBehind > 0) return `${bytes(values.BytesBehind)} behind`;
  return values.KafkaLag > 0 ? `${short(values.KafkaLag)} behind` : '';
}

export const droppedBy = ({ drops }: ComponentReport): number => sum(Object.values(drops));
