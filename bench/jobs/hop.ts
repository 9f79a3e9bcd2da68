import { join } from 'node:path';
import type { Agent } from '../agents/agent.ts';
import { fluentBit } from '../agents/index.ts';
import { onEitherChannel } from '../flows/beside-flume.ts';
import { fileOutput, type Storage, section, service, tailInput } from '../flows/fluent-bit-config.ts';
import { type ChannelType, channel, LARGE_BATCHES, oneFlow, taildirSource } from '../flows/flume-config.ts';
import { listenerEntrant, portOf } from '../flows/port-to-file.ts';
import { fluentBitEntrant, shipBacklog } from '../flows/tail-to-file.ts';
import type { Entrant, Job } from '../harness/job.ts';
import { memoryUnderLoad, throughputTargets, twiceFlume } from '../harness/targets.ts';
import type { Trial } from '../harness/trial.ts';
import { accessLog } from '../input/lines.ts';
import { LOOPBACK, openSockets } from '../senders/sender.ts';

/** Flume's file channels would need minutes for all the lines. */
const FLUME_FILE_SHARE = 1 / 8;

async function untilListening(trial: Trial): Promise<void> {
  const [socket] = await openSockets(trial, await portOf(trial), 1);
  socket.destroy();
}

function rpcEntrant(protocol: 'avro' | 'thrift', agent: Agent, type: ChannelType, share: number): Entrant {
  const receiver = listenerEntrant(agent, type, protocol, share);
  return {
    ...receiver,
    async start(trial) {
      await receiver.start(trial);
      await untilListening(trial);
      const sink = { type: protocol, hostname: LOOPBACK, port: await portOf(trial) };
      trial.launch(agent, (home) =>
        oneFlow(taildirSource(trial.inputDir, home, LARGE_BATCHES), channel(type, join(home, 'c1'), LARGE_BATCHES), {
          ...sink,
          'batch-size': LARGE_BATCHES.batchSize,
        }),
      );
    },
  };
}

function forwardEntrant(storage: Storage): Entrant {
  return {
    ...fluentBitEntrant(storage),
    async start(trial) {
      const port = await portOf(trial);
      const input = section('INPUT', {
        name: 'forward',
        listen: LOOPBACK,
        port,
        buffer_chunk_size: '8M',
        buffer_max_size: '64M',
        'storage.type': storage === 'disk' ? 'filesystem' : 'memory',
      });
      const output = section('OUTPUT', {
        name: 'forward',
        match: '*',
        host: LOOPBACK,
        port,
        require_ack_response: 'true',
        retry_limit: 'no_limits',
      });
      trial.launch(fluentBit, (home) => service(storage, home) + input + fileOutput(trial.outputDir));
      await untilListening(trial);
      trial.launch(fluentBit, (home) => service(storage, home) + tailInput(storage, trial.inputDir, home) + output);
    },
  };
}

/** Every sender starts once its receiver listens, as a first attempt that failed would cost the peers seconds. */
export const hop: Job = {
  name: 'hop',
  description: 'an access log, through two agents with a channel each, to a file',
  unit: 'lines/s',
  entrants: [
    ...onEitherChannel({ file: [1, FLUME_FILE_SHARE], memory: [1, 1] }, (...row) => rpcEntrant('avro', ...row)),
    forwardEntrant('disk'),
    forwardEntrant('memory'),
  ],
  targets: throughputTargets(1.5),
  measure: (trial, entrant) => shipBacklog(trial, entrant, trial.inputs.get(accessLog, trial.lines)),
};

export const thriftHop: Job = {
  ...hop,
  name: 'thrift-hop',
  description: 'hop with the thrift sink and source',
  entrants: onEitherChannel({ file: [1 / 2, 1 / 50], memory: [1 / 2, 1 / 2] }, (...row) =>
    rpcEntrant('thrift', ...row),
  ),
  targets: [...twiceFlume, memoryUnderLoad],
};
