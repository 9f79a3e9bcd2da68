import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { bareHost, describeAddress } from '../../clients/address.ts';
import { CallSize } from '../../clients/rpc/call-size.ts';
import { DeliveryError, type RpcClient } from '../../clients/rpc/client.ts';
import { Problems } from '../../config/problems.ts';
import { type Properties, parseProperties } from '../../config/properties.ts';
import { Batch, loadOf } from '../../core/batch.ts';
import { sliceBatches } from '../../core/batch-list.ts';
import { createRpcClient, type RpcClientOptions, rpcClientOf } from '../../library/rpc-client.ts';
import type { AvroClientFlags } from './command.ts';
import { type Deliver, readDirectory, readStream } from './inputs.ts';

const READ_BYTES = 1 << 20;

export async function sendLines(
  flags: AvroClientFlags,
  systemProperties: Readonly<Record<string, string>>,
): Promise<number> {
  const { filename, dirname, headerFile } = flags;
  const client = await clientFor(flags, { systemProperties });
  const headerProperties = headerFile === undefined ? [] : (await readProperties(headerFile)).values();
  const headers = new Map(Array.from(headerProperties, ({ key, value }) => [key, value]));
  const size = new CallSize();
  let delivered = 0;

  const deliver: Deliver = async (lines) => {
    const batches = lines.map(({ bodies }) => new Batch(bodies, headers));
    for (let from = 0, total = loadOf(batches).events; from < total; ) {
      const count = Math.min(total - from, size.within(client.batchSize));
      try {
        await client.appendBatch(sliceBatches(batches, from, from + count));
        size.succeeded(client.batchSize);
        from += count;
        delivered += count;
      } catch (cause) {
        // Flume's client sends five events at a time, so it suits channels that refuse a larger call.
        if (cause instanceof DeliveryError && cause.refused && count > 1) size.failed(count, client.batchSize);
        else throw new Error(`Stopped after ${delivered} confirmed events`, { cause });
      }
    }
  };

  try {
    if (dirname !== undefined) await readDirectory(dirname, deliver);
    else if (filename === undefined) await readStream(process.stdin, deliver);
    else await readStream(createReadStream(filename, { highWaterMark: READ_BYTES }), deliver);
  } finally {
    await client.close();
  }
  return 0;
}

async function clientFor({ host, port, rpcProps }: AvroClientFlags, options: RpcClientOptions): Promise<RpcClient> {
  if (rpcProps !== undefined) return rpcClientOf(await readProperties(rpcProps), rpcProps, options);
  if (host === undefined || port === undefined) throw new Error('Give --host and --port, or --rpcProps');
  return createRpcClient({ hosts: describeAddress({ host: bareHost(host), port }) }, options);
}

async function readProperties(file: string): Promise<Properties> {
  const problems = new Problems();
  const properties = parseProperties(await readFile(file), file, problems);
  for (const property of properties.values()) {
    if (property.fault) problems.error(property, `${property.key} ${property.fault}.`);
  }
  problems.throwErrors();
  return properties;
}
