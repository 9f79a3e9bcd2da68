import { millrace } from '../agents/index.ts';
import { LARGE_BATCHES, type Properties, taildirSource } from '../flows/flume-config.ts';
import { EXTRACTOR, FILTER, interceptorKeys } from '../flows/route-to-files.ts';
import { sourceEntrants, twiceFlume } from '../flows/source-to-file.ts';
import { directory, measureRate } from '../harness/destination.ts';
import type { Job } from '../harness/job.ts';
import { type Rewrite, rewritten } from '../input/expected.ts';
import { accessLog, jsonLog, type LineKind } from '../input/lines.ts';
import { kept } from './route.ts';

interface Trait {
  /** The interceptors to measure. */
  readonly chain: readonly Properties[];
  /** For one that Flume does not come with: the nearest that it has. */
  readonly standIn?: Properties;
  readonly lines?: LineKind;
  readonly rewrite?: Rewrite;
}

const STATIC: Properties = { type: 'static' };
const extracting = (regex: string, keys: Properties = {}): Properties => ({
  type: 'regex_extractor',
  regex,
  serializers: 's',
  'serializers.s.name': 'timestamp',
  ...keys,
});

const TRAITS: Readonly<Record<string, Trait>> = {
  timestamp: { chain: [{ type: 'timestamp' }] },
  host: { chain: [{ type: 'host' }] },
  static: { chain: [STATIC] },
  'remove-header': { chain: [STATIC, { type: 'remove_header', matching: 'k.*' }] },
  // Flume's is in its Solr module.
  uuid: { chain: [{ type: 'uuid' }], standIn: { type: 'timestamp' } },
  'regex-filter': { chain: [FILTER], rewrite: kept },
  'regex-extractor': { chain: [EXTRACTOR] },
  'regex-millis': {
    chain: [
      extracting(String.raw`\[([^\]]+)\]`, {
        'serializers.s.type': 'org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer',
        'serializers.s.pattern': 'dd/MMM/yyyy:HH:mm:ss Z',
      }),
    ],
  },
  'search-replace': {
    chain: [{ type: 'search_replace', searchPattern: '(session|ref)=[0-9a-f]+', replaceString: '$1=x' }],
    rewrite: (line) => line.replace(/(session|ref)=[0-9a-f]+/g, '$1=x'),
  },
  'body-match': {
    chain: [{ type: 'body_match', header: 'h', values: 'a b', 'contains.a': '/api/', 'contains.b': '/static/' }],
    standIn: extracting('/(api|static)/'),
  },
  'json-fields': {
    chain: [{ type: 'json_fields', timestamp: 'ts', 'headers.user': 'user.id' }],
    standIn: extracting(String.raw`"ts":(\d+)`),
    lines: jsonLog,
  },
  'json-filter': {
    chain: [{ type: 'json_filter' }],
    standIn: { type: 'regex_filter', regex: String.raw`^\{.*\}$` },
    lines: jsonLog,
  },
  'json-wrap': {
    chain: [{ type: 'json_wrap', embedJson: 'true' }],
    standIn: { type: 'search_replace', searchPattern: '^.+$', replaceString: '{"headers":{},"body":$0}' },
    lines: jsonLog,
    rewrite: (line) => `{"headers":{},"body":${line}}`,
  },
};

export const interceptorJobs: readonly Job[] = Object.entries(TRAITS).map(
  ([name, { chain, standIn, lines = accessLog, rewrite }]) => ({
    name,
    description: `tail with ${chain.map(({ type }) => type).join(' and ')}${standIn ? `; Flume runs ${standIn.type}` : ''}`,
    unit: 'lines/s',
    entrants: sourceEntrants((trial, home, agent) => ({
      ...taildirSource(trial.inputDir, home, LARGE_BATCHES),
      ...interceptorKeys(...(standIn && agent !== millrace ? [standIn] : chain)),
    })).filter(({ onDisk }) => !onDisk),
    targets: twiceFlume.slice(0, 1),
    async measure(trial, entrant) {
      const input = trial.inputs.get(lines, trial.lines);
      const expected = rewrite ? await rewritten(input, rewrite) : input.tally;
      trial.stage(input);
      await entrant.start(trial);
      return measureRate(trial, directory(trial.outputDir), expected, input.tally.lines);
    },
  }),
);
