import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Input } from '../input/store.ts';
import { LOOPBACK, piecesOf, type Sender } from './sender.ts';

// What Linux charges a socket's buffer for a short datagram, at most.
const BYTES_PER_DATAGRAM = 1280;

// The kernel walks all its sockets for each read of these. Java's are in the second even when they are bound to IPv4.
const TABLES = ['/proc/net/udp', '/proc/net/udp6'];

/** The bytes that wait in the socket on a port, or -1 if the table has none. */
function queuedAt(table: string, port: number): number {
  const hex = port.toString(16).toUpperCase().padStart(4, '0');
  const queue = new RegExp(`^ *\\d+: \\w+:${hex} \\S+ \\w+ \\w+:(\\w+)`, 'm').exec(readFileSync(table, 'latin1'))?.[1];
  return queue === undefined ? -1 : Number.parseInt(queue, 16);
}

/** Sends a datagram for each line, as fast as the agent's socket can take them with no loss. */
export function udpSender(input: Input): Sender {
  const datagrams = piecesOf(input, 1);
  // Half of the default buffer, so that every agent has the same, whatever it asks the system for.
  const window = Number(readFileSync('/proc/sys/net/core/rmem_default', 'latin1')) / 2;
  return {
    isAcknowledged: false,
    async connect(trial, port) {
      const findTable = (): number => TABLES.findIndex((table) => queuedAt(table, port) >= 0);
      await trial.waitFor(findTable, 0);
      const table = TABLES[findTable()];
      return async () => {
        const socket = createSocket('udp4').unref();
        socket.connect(port, LOOPBACK);
        await once(socket, 'connect');
        for (let sent = 0; sent < datagrams.length; ) {
          const room = Math.ceil((window - queuedAt(table, port)) / BYTES_PER_DATAGRAM);
          for (const datagram of datagrams.slice(sent, sent + Math.max(0, room))) socket.send(datagram);
          sent += Math.max(0, room);
          await (room > 0 ? nextTurn() : trial.pause(1));
        }
        await once(socket.close(), 'close');
      };
    },
  };
}
