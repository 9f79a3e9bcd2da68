import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../agents/agent.ts';

/** Linux reports CPU time in hundredths of a second, whatever the kernel's own tick. */
const TICKS_PER_SECOND = 100;

export const LOG_NAME = 'console.txt';

export interface Usage {
  readonly cpuSeconds: number;
  readonly peakRssMb: number;
}

/** A running agent, measured from outside through /proc. */
export class AgentProcess {
  readonly startedAt: number;
  readonly #name: string;
  readonly #logFile: string;
  readonly #child: ChildProcess;
  readonly #ended: Promise<void>;
  #endReason: string | undefined;

  /** `home` becomes its working directory and HOME, so that all its state stays there. */
  constructor(agent: Agent, config: string, home: string) {
    const program = agent.locate();
    if (!program) throw new Error(`${agent.name} was not found: ${agent.setupHint}`);
    mkdirSync(home, { recursive: true });
    const configFile = join(home, 'agent.conf');
    writeFileSync(configFile, config);
    this.#name = agent.name;
    this.#logFile = join(home, LOG_NAME);

    const [executable, ...args] = agent.command(program, configFile);
    // Node would parse the extra certificates before it runs any program, and no job uses them.
    const env = { ...process.env, HOME: home, XDG_STATE_HOME: undefined, NODE_EXTRA_CA_CERTS: undefined };
    const log = openSync(this.#logFile, 'w');
    this.startedAt = performance.now();
    this.#child = spawn(executable, args, { cwd: home, env, stdio: ['ignore', log, log] });
    closeSync(log);
    this.#ended = new Promise((resolve) => {
      const end = (reason: string): void => {
        this.#endReason = reason;
        resolve();
      };
      this.#child.once('error', (error) => end(`did not start (${error.message})`));
      this.#child.once('exit', (code, signal) => end(`exited with ${signal ?? code}`));
    });
  }

  assertRunning(): void {
    if (this.#endReason === undefined) return;
    const lastWords = readFileSync(this.#logFile, 'utf8').trim().split('\n').slice(-5).join('\n');
    throw new Error(`${this.#name} ${this.#endReason}\n${lastWords}`.trim());
  }

  usage(): Usage {
    const stat = this.#proc('stat');
    // Fields 14 to 17: user and system time, its own and that of the children it has reaped.
    const afterName = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const ticks = afterName.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
    return { cpuSeconds: ticks / TICKS_PER_SECOND, peakRssMb: this.#megabytes('VmHWM') };
  }

  rssMb(): number {
    return this.#megabytes('VmRSS');
  }

  /** No grace period: what an agent would flush on its way out did not arrive in time. */
  kill(): Promise<void> {
    this.#child.kill('SIGKILL');
    return this.#ended;
  }

  #megabytes(field: string): number {
    const kilobytes = new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(this.#proc('status'))?.[1];
    if (kilobytes === undefined) throw new Error(`${this.#name} exited before it was measured`);
    return Number(kilobytes) / 1024;
  }

  #proc(file: string): string {
    this.assertRunning();
    return readFileSync(`/proc/${this.#child.pid}/${file}`, 'utf8');
  }
}
