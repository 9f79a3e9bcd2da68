import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { FatalError, hasCode } from '../../core/errors.ts';
import { bareHost } from '../address.ts';

/** The address to bind for a host. IPv4 comes first, as in Java, so that `localhost` is 127.0.0.1. */
export async function bindAddress(host: string): Promise<LookupAddress> {
  const addresses = await lookup(bareHost(host), { all: true });
  return addresses.find(({ family }) => family === 4) ?? addresses[0];
}

/** A peer's address as people write it: a socket that serves both families reports IPv4 peers in IPv6 form. */
export function plainAddress(address: string | undefined): string {
  return address?.replace(/^::ffff:(?=\d+\.)/, '') ?? '';
}

/** A port in use or a name that does not resolve may mend itself, and is tried again. A missing privilege will not. */
export function bindFailure(protocol: 'TCP' | 'UDP', host: string | undefined, port: number, cause: unknown): Error {
  const Failure = hasCode(cause, 'EACCES') ? FatalError : Error;
  return new Failure(`Cannot listen on ${protocol} port ${port} of ${host ?? 'all interfaces'}`, { cause });
}
