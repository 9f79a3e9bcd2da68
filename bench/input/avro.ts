import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import avro from 'avsc';
import type { Input } from './store.ts';

export interface Visit {
  readonly client: string;
  readonly request: string;
  readonly status: number;
  readonly rest: string;
}

const VISIT = avro.Type.forSchema({
  type: 'record',
  name: 'Visit',
  fields: [
    { name: 'client', type: 'string' },
    { name: 'request', type: 'string' },
    { name: 'status', type: 'int' },
    { name: 'rest', type: 'string' },
  ],
});

export const lineOfVisit = ({ client, request, status, rest }: Visit): string =>
  `${client} ${request} ${status} ${rest}`;

/** An access log as an Avro container file, with a record for each line. Made once for all trials. */
export async function asAvro({ files: [file], tally }: Input): Promise<Input> {
  const path = `${file}.avro`;
  if (!existsSync(path)) {
    await pipeline(visitsIn(file), new avro.streams.BlockEncoder(VISIT), createWriteStream(path));
  }
  return { files: [path], tally };
}

async function* visitsIn(file: string): AsyncGenerator<Visit> {
  for await (const line of createInterface(createReadStream(file))) {
    const [, client, request, status, rest] = /^(\S+) (.+?") (\d+) (.*)/.exec(line) ?? [];
    yield { client, request, status: Number(status), rest };
  }
}
