import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Channel } from '../core/channel.ts';
import type { ComponentContext } from '../core/component.ts';
import { replaceFile } from '../core/durable-files.ts';
import { FatalError, unlessMissing } from '../core/errors.ts';
import { applyMark, type Json, type Marks, SINK_OWNER } from '../core/marks.ts';
import { parseState, STATE_VERSION } from '../core/state-file.ts';
import type { Transaction } from '../core/transaction.ts';
import { Serial } from '../core/waiting.ts';

/** Where a sink's marks are kept. */
interface MarkStore {
  readonly committed: Marks;
  /** Commits the transaction and the changes together. */
  commit(transaction: Transaction, changes: Marks): Promise<void>;
  /** Stores changes so that they outlive a crash. */
  sync(changes: Marks): Promise<void>;
}

export interface SinkMarks extends MarkStore {
  /**
   * A change that failed may have reached the disk all the same, and a crash would bring it back. This stores the
   * committed values over it, which must come before a sink acts on those.
   */
  overrideFailed(): Promise<void>;
}

export async function openSinkMarks(channel: Channel, context: ComponentContext, durable = false): Promise<SinkMarks> {
  const store = channel.keepsMarks
    ? marksInChannel(channel, SINK_OWNER + context.name)
    : await marksInFile(context, durable);
  const { committed } = store;
  const failed = new Set<string>();
  const watch = (storing: Promise<void>, changes: Marks): Promise<void> =>
    storing.catch((error) => {
      for (const key of changes.keys()) failed.add(key);
      throw error;
    });
  return {
    committed,
    commit: (transaction, changes) => watch(store.commit(transaction, changes), changes),
    sync: (changes) => watch(store.sync(changes), changes),
    async overrideFailed() {
      if (failed.size === 0) return;
      await store.sync(new Map([...failed].map((key) => [key, committed.get(key) ?? null])));
      failed.clear();
    },
  };
}

function marksInChannel(channel: Channel, owner: string): MarkStore {
  const add = (transaction: Transaction, changes: Marks): void => {
    for (const [key, value] of changes) transaction.mark(owner, key, value);
  };
  return {
    committed: channel.marks(owner),
    commit(transaction, changes) {
      add(transaction, changes);
      return transaction.commit();
    },
    sync: (changes) => channel.transact((transaction) => add(transaction, changes)),
  };
}

/** For a channel that forgets its marks in a crash. The sink still has to find the files that it left open. */
async function marksInFile({ stateDir }: ComponentContext, durable: boolean): Promise<MarkStore> {
  const path = stateDir && join(stateDir, 'marks.json');
  const committed = new Map<string, Json>(path ? await readMarks(path) : []);
  const saves = new Serial();
  let waiting: { changes: Map<string, Json>; saved: Promise<void> } | undefined;
  /** Those who come while the file is being replaced share the next replacement. */
  const sync = (changes: Marks): Promise<void> => {
    if (!waiting) {
      const gathered = new Map<string, Json>();
      waiting = { changes: gathered, saved: saves.run(() => save(gathered)) };
    }
    for (const [key, value] of changes) waiting.changes.set(key, value);
    return waiting.saved;
  };
  const save = async (changes: Marks): Promise<void> => {
    waiting = undefined;
    const next = new Map(committed);
    for (const [key, value] of changes) applyMark(next, key, value);
    if (path) await replaceFile(path, JSON.stringify({ version: STATE_VERSION, marks: [...next] }));
    for (const [key, value] of changes) applyMark(committed, key, value);
  };
  return {
    committed,
    sync,
    async commit(transaction, changes) {
      if (durable) return sync(changes).then(() => transaction.commit());
      await transaction.commit();
      for (const [key, value] of changes) applyMark(committed, key, value);
    },
  };
}

async function readMarks(path: string): Promise<[string, Json][]> {
  const text = await readFile(path, 'utf8').catch(unlessMissing);
  if (!text) return [];
  const state = parseState<{ marks: [string, Json][] }>(path, text, 'marks', Array.isArray);
  if (state) return state.marks;
  throw new FatalError(`${path} is damaged. Delete it to go on, and leave unfinished the files that the sink had open`);
}
