// Flume's JSON metrics, which both agents serve. They tell progress where the size of the output does not.
import type { Agent } from '../agents/agent.ts';
import { LOOPBACK } from '../senders/sender.ts';
import type { Trial } from './trial.ts';

/** Each look costs the agent some of its time. */
export const METRICS_POLL_MS = 25;

export async function servingMetrics(agent: Agent, trial: Trial, ...moreFlags: string[]): Promise<Agent> {
  const keys = ['type=http', `host=${LOOPBACK}`, `port=${await trial.port('metrics')}`];
  const flags = [...keys.map((key) => `-Dflume.monitoring.${key}`), ...moreFlags];
  return { ...agent, command: (program, config) => [...agent.command(program, config), ...flags] };
}

/** The events whose put or take has committed in the channel `c1`. */
export async function committed(trial: Trial, action: 'Put' | 'Take'): Promise<number> {
  // The port is closed while the agent starts. The trial notices one that stays so.
  const answer = await fetch(`http://${LOOPBACK}:${await trial.port('metrics')}/metrics`).catch(() => undefined);
  const metrics = (await answer?.json()) as Record<string, Record<string, string>> | undefined;
  return Number(metrics?.['CHANNEL.c1']?.[`Event${action}SuccessCount`] ?? 0);
}
