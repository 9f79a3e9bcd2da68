import { defineComponent } from '../core/component.ts';
import { setting } from '../core/setting.ts';
import { JsonScanner, parseJsonPath } from '../formats/json-scanner.ts';
import { systemTimeZone } from '../formats/time-zones.ts';
import { preserveExistingSetting, setHeader } from './shared/headers.ts';
import { withoutFailures } from './shared/sifting.ts';
import { parseTimeFormat, TIME_ZONE, toMillis } from './shared/timestamps.ts';

export default defineComponent({
  kind: 'interceptor',
  aliases: ['json_fields'],
  summary: 'Copies fields of a JSON body to headers, and its time to the timestamp header.',
  settings: {
    'headers.*': setting.custom('The field for this header, such as user.id or items[0].name.', 'path', parseJsonPath),
    timestamp: setting.custom('The field with the time, for the timestamp header.', 'path', parseJsonPath),
    timestampFormat: setting.custom(
      'seconds, millis, micros, nanos, or a Joda-Time pattern. auto reads ISO 8601, and tells the unit from the size.',
      'time format',
      parseTimeFormat,
      { default: 'auto' },
    ),
    timeZone: TIME_ZONE,
    onInvalid: setting.choice('What becomes of an event that is not JSON.', ['pass', 'dead_letter', 'drop'], {
      default: 'pass',
    }),
    preserveExisting: preserveExistingSetting(false),
  },
  check({ 'headers.*': headers, timestamp }, findings) {
    if (headers.size === 0 && !timestamp) findings.error('headers.<name>', 'or timestamp is required.');
    if (headers.has('timestamp') && timestamp) findings.error('headers.timestamp', 'cannot be set beside timestamp.');
  },
  variation: () => ({ reads: ['body'] }),
  create({
    'headers.*': headers,
    timestamp,
    timestampFormat,
    timeZone = systemTimeZone(),
    onInvalid,
    preserveExisting,
  }) {
    const fields = new Map(timestamp ? [...headers, ['timestamp', timestamp]] : headers);
    const names = [...fields.keys()];
    const scanner = new JsonScanner({ paths: [...fields.values()] });
    const readTime = (text: string): number => timestampFormat.read(text, timeZone);
    return {
      intercept(batch, reject) {
        const failures = new Map<number, string>();
        const dropped = new Set<number>();
        const columns = scanner.columns(batch.bodies, (index, reason) => {
          if (onInvalid !== 'pass') failures.set(index, reason);
          if (onInvalid === 'drop') dropped.add(index);
        });
        if (timestamp) {
          const unreadable = (index: number): void => {
            if (preserveExisting && batch.header(index, 'timestamp') !== undefined) return;
            failures.set(index, `The field ${timestamp.join('.')} is not a time in the timestampFormat`);
          };
          columns[names.length - 1] = toMillis(columns[names.length - 1], readTime, unreadable, timestampFormat.scale);
        }
        const output = names.reduce(
          (all, name, field) => setHeader(all, name, columns[field], preserveExisting),
          batch,
        );
        return withoutFailures(batch, output, failures, (input, index, reason) => {
          if (!dropped.has(index)) reject(input, index, reason);
        });
      },
    };
  },
});
