export interface Address {
  readonly host: string;
  readonly port: number;
}

export function describeAddress({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Reads `host:port` or `[IPv6]:port`, and gives nothing for other text. The port may be left out if it has a default. */
export function matchAddress(text: string, defaultPort?: number): Address | undefined {
  const [, host, digits = defaultPort] = /^(\[.+\]|[\p{L}\w.-]+)(?::(\d+))?$/u.exec(text) ?? [];
  const port = Number(digits);
  return host && port > 0 && port < 65_536 ? { host: bareHost(host), port } : undefined;
}

/** Sockets take an IPv6 address without its brackets. */
export function bareHost(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
