import type { ByteWriter } from '../core/byte-writer.ts';
import { defineComponent } from '../core/component.ts';
import { setting } from '../core/setting.ts';
import { NEWLINE, type Slices } from '../core/slices.ts';
import { SlicesBuilder } from '../core/slices-builder.ts';
import { JsonScanner } from '../formats/json-scanner.ts';
import { headerMembers, writeJsonString } from '../formats/json-writer.ts';
import { WordCopier } from './shared/word-copier.ts';

const [SPACE, CLOSE, ...LINE_BREAKS] = Buffer.from(' }\n\r');

type Write = (out: ByteWriter, index: number) => void;

export default defineComponent({
  kind: 'interceptor',
  aliases: ['json_wrap'],
  summary: 'Replaces the body with one line of JSON that holds the headers and the body.',
  settings: {
    headersField: setting.text('The member that holds the headers.', { default: 'headers' }),
    bodyField: setting.text('The member that holds the body. If that is not UTF-8, Base64 is added to the name.', {
      default: 'body',
    }),
    embedJson: setting.boolean('Whether a body that is valid JSON goes in as JSON, and not as a string.', {
      default: false,
    }),
  },
  check({ headersField, bodyField }, findings) {
    if (headersField === bodyField) findings.error('bodyField', 'must differ from headersField.');
  },
  variation: (_, varying) => ({ varies: varying.some((aspect) => aspect !== 'number') ? ['body'] : [] }),
  create: ({ headersField, bodyField, embedJson }) => ({
    intercept(batch) {
      const { bodies, count } = batch;
      const opening = new WordCopier(Buffer.from(`{${label(headersField)}{`));
      const writeHeaders = headerMembers(batch);
      const writeBody = bodyWriter(bodies, bodyField, embedJson);
      const expectedBytes = bodies.byteLength + 64 * count;
      const wrapped = new SlicesBuilder({ expectedCount: count, expectedBytes, terminator: NEWLINE });
      for (let i = 0; i < count; i++) {
        opening.copy(wrapped.writer);
        writeHeaders(wrapped.writer, i, false);
        writeBody(wrapped.writer, i);
        wrapped.writer.byte(CLOSE);
        wrapped.endValue();
      }
      return batch.withBodies(wrapped.finish());
    },
  }),
});

function label(name: string): string {
  return `${JSON.stringify(name)}:`;
}

/** It begins with the brace that closes the headers. */
function bodyWriter(bodies: Slices, field: string, embedJson: boolean): Write {
  const [plain, base64] = [field, `${field}Base64`].map((name) => new WordCopier(Buffer.from(`},${label(name)}`)));
  const scanner = embedJson ? new JsonScanner() : undefined;
  const json = new WordCopier(bodies.bytes);
  return (out, index) => {
    const before = out.length;
    plain.copy(out);
    if (scanner && !scanner.scan(bodies, index)) {
      json.copy(out, scanner.start, scanner.end);
      if (scanner.hasLineBreak) blankLineBreaks(out.buffer.subarray(before, out.length));
    } else if (!writeJsonString(out, bodies, index)) {
      out.length = before;
      base64.copy(out);
      out.text(`"${bodies.at(index).toString('base64')}"`);
    }
  };
}

/** In valid JSON, a line break is only ever a blank between tokens. */
function blankLineBreaks(json: Buffer): void {
  for (const lineBreak of LINE_BREAKS) {
    for (let at = json.indexOf(lineBreak); at !== -1; at = json.indexOf(lineBreak, at + 1)) json[at] = SPACE;
  }
}
