import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { syncDirectory } from '../../core/durable-files.ts';
import { unlessMissing } from '../../core/errors.ts';
import type { Log } from '../../core/log.ts';
import type { MarkChange } from '../../core/marks.ts';
import { parseState } from '../../core/state-file.ts';

const FILE = 'saved-marks.json';

/** Reads and removes the other form of a channel's marks: one file from a clean stop, in place of a journal. */
export async function takeSavedMarks(stateDir: string, log: Log): Promise<MarkChange[]> {
  const path = join(stateDir, FILE);
  const text = await readFile(path, 'utf8').catch(unlessMissing);
  if (text === undefined) return [];
  const state = parseState<{ marks: MarkChange[] }>(path, text, 'marks', Array.isArray);
  if (!state) log.warn(`${path} is damaged, so some events may repeat`);
  await rm(path);
  await syncDirectory(stateDir);
  return state?.marks ?? [];
}
