import type { Findings } from '../../core/component.ts';
import { type Settings, setting } from '../../core/setting.ts';
import { type Address, matchAddress } from '../address.ts';
import { checkTls } from '../tls/index.ts';
import { AVRO_LINK_SETTINGS, checkKerberos, checkTimeouts, LINK_SETTINGS, THRIFT_LINK_SETTINGS } from './settings.ts';

const CLIENT_TYPES = ['default', 'thrift', 'default_failover', 'default_loadbalance'] as const;

/** The properties of Flume's `RpcClientFactory`. */
export const CLIENT_SETTINGS = {
  'client.type': setting.choice('All but `thrift` speak Avro.', CLIENT_TYPES, { default: 'default' }),
  hosts: setting.names('Each is `host:port`, or the name of a `hosts.<name>` key.', { required: true }),
  'hosts.*': setting.custom('The address of a host that `hosts` names.', 'host:port', parseAddress, { form: 'word' }),
  'batch-size': setting.integer('The most events in one call.', { default: 100, min: 1 }),
  'max-attempts': setting.integer('How many hosts to try for each call. The default is all, once each.', { min: 1 }),
  'host-selector': setting.choice('How to balance the load.', ['round_robin', 'random'], { default: 'round_robin' }),
  backoff: setting.boolean('Whether load balancing passes over a host for a while after a failure.', {
    default: false,
  }),
  maxBackoff: setting.integer('The longest that it does so, in milliseconds. As in Flume, 0 means 30000.', {
    default: 0,
  }),
  ...LINK_SETTINGS,
  ...AVRO_LINK_SETTINGS,
  ...THRIFT_LINK_SETTINGS,
};

export type ClientSettings = Settings<typeof CLIENT_SETTINGS>;

export function checkClient(settings: ClientSettings, findings: Findings): void {
  for (const check of [checkTimeouts, checkTls, checkKerberos]) check(settings, findings);
  const unknown = settings.hosts.find((name) => !addressNamed(name, settings));
  if (unknown) findings.error('hosts', `has "${unknown}", which is not host:port, and there is no hosts.${unknown}.`);
  if (settings.hosts.length > 1 && !usesAllHosts(settings)) {
    findings.warn('hosts', 'has several, and only default_failover and default_loadbalance use more than the first.');
  }
}

export function addressesOf(settings: ClientSettings): Address[] {
  const addresses = settings.hosts.flatMap((name) => addressNamed(name, settings) ?? []);
  return usesAllHosts(settings) ? addresses : addresses.slice(0, 1);
}

function usesAllHosts(settings: ClientSettings): boolean {
  return settings['client.type'].startsWith('default_');
}

function addressNamed(name: string, settings: ClientSettings): Address | undefined {
  return settings['hosts.*'].get(name) ?? matchAddress(name);
}

function parseAddress(text: string): Address {
  const address = matchAddress(text);
  if (!address) throw new Error('must be host:port');
  return address;
}
