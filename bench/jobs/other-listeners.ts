import { listenerJob } from '../flows/port-to-file.ts';
import type { Job } from '../harness/job.ts';
import { accessLog } from '../input/lines.ts';
import { syslogLines } from '../input/syslog.ts';
import { scribeSender } from '../senders/scribe.ts';
import { streamSender } from '../senders/tcp.ts';
import { udpSender } from '../senders/udp.ts';

export const otherListeners: readonly Job[] = [
  listenerJob({
    name: 'scribe',
    description: 'scribe, one connection, 1000 lines at a time',
    source: 'org.apache.flume.source.scribe.ScribeSource',
    kind: accessLog,
    shares: { file: [1 / 2, 1 / 20], memory: [1 / 2, 1 / 2] },
    sender: (input) => scribeSender(input, { connections: 1, linesAtOnce: 1000 }),
  }),
  listenerJob({
    name: 'multiport',
    description: 'multiport_syslogtcp, one connection, as fast as the agent reads',
    source: 'multiport_syslogtcp',
    kind: syslogLines,
    shares: { file: [1 / 2, 1 / 20], memory: [1 / 2, 1 / 2] },
    sender: streamSender,
  }),
  listenerJob({
    name: 'netcat-udp',
    description: 'netcatudp, paced so that no datagram is dropped',
    source: 'netcatudp',
    kind: accessLog,
    shares: { file: [1 / 10, 1 / 200], memory: [1 / 10, 1 / 10] },
    sender: udpSender,
  }),
];
