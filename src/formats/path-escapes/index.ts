import { lookup, lookupService } from 'node:dns/promises';
import { hostname } from 'node:os';
import { type EscapeOptions, Resolver } from './resolver.ts';
import type { HostEscape, Template } from './template.ts';

export { confinePath } from './confine.ts';
export type { Resolver } from './resolver.ts';
export { parseTemplate, type Template } from './template.ts';
export type { Rounding } from './time-escapes.ts';

/** Readies a template for events. The host's name and address are looked up now, if it uses them. */
export async function compileTemplate(template: Template, options: EscapeOptions = {}): Promise<Resolver> {
  const parts = template.parts.map(async (part) =>
    part.kind === 'host' ? { kind: 'text' as const, text: await describeHost(part.name) } : part,
  );
  return new Resolver(await Promise.all(parts), options);
}

async function describeHost(what: HostEscape): Promise<string> {
  if (what === 'localhost') return hostname();
  const { address } = await lookup(hostname(), { verbatim: false });
  return what === 'ip' ? address : (await lookupService(address, 0)).hostname;
}
