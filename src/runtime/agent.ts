import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import type { Plan } from '../config/plan.ts';
import { ConfigError, formatProblem, type Problem } from '../config/problems.ts';
import type { InlineConfig } from '../config/properties.ts';
import type { Events } from '../core/batch-builder.ts';
import type { Channel } from '../core/channel.ts';
import { describeError, FatalError, IllegalStateError } from '../core/errors.ts';
import { lockFile } from '../core/file-lock.ts';
import { Lifecycle } from '../core/lifecycle.ts';
import type { Log } from '../core/log.ts';
import { ignore, Serial, sharedAbortController, unlessAborted } from '../core/waiting.ts';
import { DRAIN_CHECK_MS, Flow, type FlowSettings } from './flow.ts';
import { namesIn } from './plan-changes.ts';
import type { ReloadSummary } from './reload.ts';
import type { SinkRunner } from './sink-runner.ts';
import type { SourceRunner } from './source-runner.ts';
import { componentStateDir } from './state-directory.ts';
import { type AgentStatus, statusOf } from './status.ts';

export interface AgentSettings extends FlowSettings {
  /** Reads and validates the config again, with `inline` in the place of what the program gave before. */
  readPlan(inline: InlineConfig | undefined): Promise<Plan>;
}

export interface ReloadRecord {
  readonly applied: number;
  readonly refused: number;
  /** The latest: when it ended, and what it did or why it was refused. */
  readonly last?: { readonly time: number; readonly applied: boolean; readonly message: string };
}

/** Under the ten seconds that container runtimes allow by default, with time left to save a memory channel. */
export const DEFAULT_SHUTDOWN_TIMEOUT_MS = 8000;
// What a durable channel holds is safe where it is, so a backlog there gets only a moment.
const DURABLE_DRAIN_MS = 1000;

/** One running flow: channels, sinks and sources under a supervisor. */
export class Agent extends Lifecycle {
  readonly settings: AgentSettings;
  readonly channels: ReadonlyMap<string, Channel>;
  readonly sinks: ReadonlyMap<string, SinkRunner>;
  readonly sources: ReadonlyMap<string, SourceRunner>;
  readonly #log: Log;
  readonly #flow: Flow;
  readonly #reloadTurns = new Serial();
  #plan: Plan;
  #usual: { readonly plan: Plan; readonly name: string | undefined } | undefined;
  #inline: InlineConfig | undefined;
  #reloads: ReloadRecord = { applied: 0, refused: 0 };
  #reloading: Promise<void> | undefined;
  #stopping = sharedAbortController();
  #stateLock: FileHandle | undefined;

  constructor(plan: Plan, settings: AgentSettings) {
    super(plan.name);
    this.#plan = plan;
    this.settings = settings;
    this.#log = settings.logging.of(`agent ${plan.name}`);
    this.#flow = new Flow(settings, (error) => this.die(error));
    ({ channels: this.channels, sinks: this.sinks, sources: this.sources } = this.#flow);
  }

  get plan(): Plan {
    return this.#plan;
  }

  get reloads(): ReloadRecord {
    return this.#reloads;
  }

  /** Whether parts are being exchanged just now. */
  get isReloading(): boolean {
    return this.#reloading !== undefined;
  }

  /** Whether it has been asked to stop. Its state stays START while its sinks finish. */
  get isStopping(): boolean {
    return this.#stopping.signal.aborted;
  }

  /**
   * Puts events through a source's interceptors and selector, and resolves once its channels have them. `source` may be
   * left out if the agent has one source, or one of type `embedded`.
   */
  async put(events: Events, source?: string): Promise<void> {
    // A source that a reload is replacing will be back in a moment.
    while (this.#reloading) await this.#reloading;
    const runner = this.sources.get(source ?? this.#usualSource() ?? '');
    if (runner) return await runner.put(events);
    const names = this.plan.sources.map(({ name }) => name);
    if (names.includes(source ?? this.#usualSource() ?? ''))
      throw new IllegalStateError(`Agent ${this.name} is not started`);
    throw new TypeError(`Name the source to put into. Agent ${this.name} has: ${names}`);
  }

  /** Resolves when every channel that has a sink is empty. Rejects if the agent stops first. */
  async drained(): Promise<void> {
    for (let channel = this.#flow.undrained(); channel || this.#reloading; channel = this.#flow.undrained()) {
      this.#requireRunning();
      await (this.#reloading ?? channel?.room.wait(undefined, DRAIN_CHECK_MS));
    }
  }

  /** Resolves when every source has read all that it ever will, and that has been delivered. */
  async finished(): Promise<void> {
    await Promise.all([...this.sources.values()].map((source) => source.finished));
    await this.drained();
    await Promise.all([...this.sinks.values()].map((sink) => sink.finish()));
  }

  /**
   * Reads the config again, and restarts only the components that changed. `config` replaces the `config` option of
   * `createAgent`. If the new config is invalid or does not start, this rejects, and the old one goes on running.
   */
  reload(config?: InlineConfig): Promise<ReloadSummary> {
    return this.#reloadTurns.run(async () => {
      this.#requireRunning();
      const { signal } = this.#stopping;
      try {
        const plan = await unlessAborted(this.settings.readPlan(config ?? this.#inline), signal);
        const summary = await this.#changeTo(plan, signal);
        this.#inline = config ?? this.#inline;
        return summary;
      } catch (error) {
        if (!signal.aborted) this.#recordRefusal(error);
        throw error;
      }
    });
  }

  status(): AgentStatus {
    return statusOf(this);
  }

  /** A start or a reload that is under way is cut short. */
  override stop(): Promise<void> {
    this.#cancelWork();
    return super.stop();
  }

  protected override async onStart(): Promise<void> {
    const { stateDir } = this.settings;
    this.#stopping = sharedAbortController();
    const { signal } = this.#stopping;
    this.#logProblems(this.plan.warnings);
    const advice = 'Give this agent a state directory of its own, with --state-dir or the stateDir option';
    this.#stateLock = await lockFile(join(stateDir, 'lock'), `Another agent is running with ${stateDir}`).catch(
      (error) => {
        throw new FatalError(`${describeError(error)}. ${advice}`);
      },
    );
    const parts = await this.#flow.make(this.plan, namesIn(this.plan));
    this.#flow.adopt(parts, this.plan);
    try {
      await this.#flow.start(parts, signal);
      this.#log.info(`Started, with its state in ${stateDir}`);
    } catch (error) {
      if (error !== signal.reason) throw error;
    }
  }

  protected override async onStop(): Promise<void> {
    const began = performance.now();
    this.#cancelWork();
    await this.#reloading;
    const failures = await this.#flow.stop(this.#flow, {
      timeoutMs: this.settings.shutdownTimeoutMs - (performance.now() - began),
      drainMs: (channel) => (channel.isDurable ? DURABLE_DRAIN_MS : Number.POSITIVE_INFINITY),
    });
    await this.#stateLock?.close();
    if (failures.length > 0) throw new AggregateError(failures, 'The agent did not stop cleanly');
  }

  async #changeTo(plan: Plan, stopping: AbortSignal): Promise<ReloadSummary> {
    const { Reload, describeReload } = await import('./reload.ts');
    stopping.throwIfAborted();
    const running = new Reload({
      flow: this.#flow,
      log: this.#log,
      timeoutMs: this.settings.shutdownTimeoutMs,
      stopping,
      stateDirOf: (channel) => componentStateDir(this.settings.stateDir, 'channel', channel),
      onPlan: (current) => {
        this.#plan = current;
      },
      onFatal: (error) => this.die(error),
    }).run(this.plan, plan);
    this.#reloading = running.then(ignore, ignore);
    const summary = await running.finally(() => {
      this.#reloading = undefined;
    });
    this.#logProblems(plan.warnings);
    this.#record(true, describeReload(summary));
    return summary;
  }

  #recordRefusal(error: unknown): void {
    const problems = error instanceof ConfigError ? error.problems : [];
    this.#logProblems(problems);
    const first = problems.find(({ severity }) => severity === 'error');
    const outcome = this.state === 'START' ? 'Not reloaded, so the old config is still running' : 'Not reloaded';
    this.#record(false, `${outcome}. ${first ? formatProblem(first) : describeError(error)}`);
  }

  #record(applied: boolean, message: string): void {
    const outcome = applied ? 'applied' : 'refused';
    const last = { time: Date.now(), applied, message };
    this.#reloads = { ...this.#reloads, [outcome]: this.#reloads[outcome] + 1, last };
    this.settings.logging.write({ level: applied ? 'info' : 'error', component: `agent ${this.name}`, message });
  }

  #logProblems(problems: readonly Problem[]): void {
    for (const problem of problems) {
      const level = problem.severity === 'error' ? 'error' : 'warn';
      this.settings.logging.write({ level, component: 'config', message: formatProblem(problem) });
    }
  }

  /** The only embedded source, or else the only source. */
  #usualSource(): string | undefined {
    if (this.#usual?.plan !== this.#plan) {
      const { sources } = this.#plan;
      const embedded = sources.filter(({ component }) => component.declaration.aliases.includes('embedded'));
      const candidates = embedded.length > 0 ? embedded : sources;
      this.#usual = { plan: this.#plan, name: candidates.length === 1 ? candidates[0].name : undefined };
    }
    return this.#usual.name;
  }

  #cancelWork(): void {
    this.#stopping.abort(new IllegalStateError(`Agent ${this.name} is stopping`));
  }

  #requireRunning(): void {
    if (this.state !== 'START') throw this.failure ?? new IllegalStateError(`Agent ${this.name} is not running`);
  }
}
