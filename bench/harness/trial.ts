import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { linkSync, mkdirSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../agents/agent.ts';
import type { Input, InputStore } from '../input/store.ts';
import { AgentProcess, LOG_NAME, type Usage } from './agent-process.ts';
import type { Services } from './services.ts';

const STALL_SECONDS = 60;

export interface TrialSettings {
  readonly dir: string;
  readonly lines: number;
  readonly inputs: InputStore;
  readonly services: Services;
  readonly signal: AbortSignal;
}

/** One run of one entrant: its scratch directory, its processes and its clock. */
export class Trial {
  /** `--lines`, less for an entrant that has a share. */
  readonly lines: number;
  readonly inputs: InputStore;
  readonly services: Services;
  /** Entrants that tail read `*.log` here. */
  readonly inputDir: string;
  /** Entrants that write files write them here. */
  readonly outputDir: string;
  readonly #dir: string;
  readonly #signal: AbortSignal;
  readonly #processes: AgentProcess[] = [];
  readonly #ports = new Map<string, Promise<number>>();

  constructor({ dir, lines, inputs, services, signal }: TrialSettings) {
    this.lines = lines;
    this.inputs = inputs;
    this.services = services;
    this.inputDir = join(dir, 'in');
    this.outputDir = join(dir, 'out');
    this.#dir = dir;
    this.#signal = signal;
    mkdirSync(this.inputDir, { recursive: true });
    mkdirSync(this.outputDir);
  }

  /** Puts an input in `inputDir`. The files are shared between trials: do not append to them. */
  stage(input: Input): void {
    for (const file of input.files) linkSync(file, join(this.inputDir, basename(file)));
  }

  /** A free loopback port. A name always gives the same one, so job and entrant can agree on it. */
  port(name: string): Promise<number> {
    const port = this.#ports.get(name) ?? freePort();
    this.#ports.set(name, port);
    return port;
  }

  /** Starts a process in a directory of its own. The first launch starts the clock. */
  launch(agent: Agent, config: (home: string) => string): void {
    // What the last trial left for the disk to do must not slow this one.
    if (this.#processes.length === 0) execFileSync('sync', ['-f', this.#dir]);
    const home = this.#home(this.#processes.length);
    this.#processes.push(new AgentProcess(agent, config(home), home));
  }

  elapsedMs(): number {
    const [first] = this.#processes;
    if (!first) throw new Error('nothing was launched');
    return performance.now() - first.startedAt;
  }

  /**
   * Polls until `progress` reaches `goal`, and throws if it stalls or an agent dies.
   * Keep `progress` cheap: it competes with the agent for the CPU.
   */
  async waitFor(progress: () => number | Promise<number>, goal: number, pollMs = 5): Promise<void> {
    let reached = 0;
    let movedAt = performance.now();
    for (let now = await progress(); now < goal; now = await progress()) {
      if (now > reached) {
        reached = now;
        movedAt = performance.now();
      } else if (performance.now() - movedAt > STALL_SECONDS * 1000) {
        throw new Error(`stalled at ${reached} of ${goal} for ${STALL_SECONDS} s`);
      }
      await this.pause(pollMs);
    }
  }

  /** Sleeps, then throws if an agent died or the user interrupted. */
  async pause(ms: number): Promise<void> {
    await sleep(ms);
    this.#signal.throwIfAborted();
    for (const running of this.#processes) running.assertRunning();
  }

  /** CPU is the total of all processes; memory is that of the largest, as targets are per agent. */
  usage(): Usage {
    const usages = this.#processes.map((running) => running.usage());
    return {
      cpuSeconds: usages.reduce((sum, usage) => sum + usage.cpuSeconds, 0),
      peakRssMb: Math.max(...usages.map((usage) => usage.peakRssMb)),
    };
  }

  rssMb(): number {
    return Math.max(...this.#processes.map((running) => running.rssMb()));
  }

  /** Where the first agent's standard output and error go. */
  get logFile(): string {
    return join(this.#home(0), LOG_NAME);
  }

  /** Kills the agents. A later launch has the first one's directory, and starts the clock again. */
  async stop(): Promise<void> {
    await Promise.all(this.#processes.splice(0).map((running) => running.kill()));
  }

  #home(index: number): string {
    return join(this.#dir, `agent-${index + 1}`);
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
