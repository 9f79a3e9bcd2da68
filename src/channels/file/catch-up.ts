/** Each 50 KB that the sinks deliver earns them a millisecond, so slow or stalled sinks hold nobody back. */
const BYTES_PER_MS = 50_000;
const MAX_EARNED_MS = 250;
const MAX_HOLD_MS = 1000;

/**
 * Events that no longer fit in memory must be read back and unpacked, which slows the sinks further. So while those are
 * fast, a source that loses nothing by waiting lets them catch up.
 */
export class CatchUp {
  readonly #onOver: () => void;
  #earnedUntil = 0;
  #heldSince: number | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** `onOver` is called when it is time to ask `holdsBack` again. */
  constructor(onOver: () => void) {
    this.#onOver = onOver;
  }

  delivered(bytes: number): void {
    const now = performance.now();
    this.#earnedUntil = Math.min(now + MAX_EARNED_MS, Math.max(now, this.#earnedUntil) + bytes / BYTES_PER_MS);
  }

  /** Sinks that are still behind after `MAX_HOLD_MS` get no more help until they have caught up. */
  holdsBack(sinksAreBehind: boolean): boolean {
    if (!sinksAreBehind) this.#heldSince = undefined;
    const now = performance.now();
    if (!sinksAreBehind || this.#earnedUntil - now < 1) return false;
    this.#heldSince ??= now;
    if (now - this.#heldSince >= MAX_HOLD_MS) return false;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#onOver, this.#earnedUntil - now);
    return true;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
