import { isUtf8 } from 'node:buffer';
import { Slices } from '../core/slices.ts';
import { SlicesBuilder } from '../core/slices-builder.ts';
import { type JsonPath, JsonWalker } from './json-walker.ts';

export type { JsonPath };

/** Reads `user.id`, `items[0].name` or `tags["a.b"]`. Its errors continue a key's name. */
export function parseJsonPath(text: string): JsonPath {
  const rest = text.replace(/^\$(?=[.[])\.?/, '');
  const steps = [...rest.matchAll(/(?:^|(?<!^)\.)([^.[\]]+)|\[(\d+)\]|\["([^"]*)"\]|\['([^']*)'\]/gy)];
  if (steps.map(([step]) => step).join('') !== rest || steps.length === 0) {
    throw new Error('must be a path such as user.id, items[0].name or tags["a.b"]');
  }
  return steps.map(([, name, index, quoted, singleQuoted]) => name ?? index ?? quoted ?? singleQuoted);
}

/** Checks that bodies are JSON in UTF-8, and finds the values at some paths. Unlike `JSON.parse` it builds nothing. */
export class JsonScanner {
  readonly #objectsOnly: boolean;
  readonly #pathCount: number;
  readonly #walker: JsonWalker;
  #bodies: Slices | undefined;
  #allUtf8 = false;

  constructor({ paths = [], objectsOnly = false }: { paths?: readonly JsonPath[]; objectsOnly?: boolean } = {}) {
    this.#objectsOnly = objectsOnly;
    this.#pathCount = paths.length;
    this.#walker = new JsonWalker(paths);
  }

  /** After a valid body: where its value starts, after any blanks and byte order mark. */
  get start(): number {
    return this.#walker.start;
  }

  get end(): number {
    return this.#walker.end;
  }

  /** After a valid body: whether a line break lies between two of its tokens, or around them. */
  get hasLineBreak(): boolean {
    return this.#walker.hasLineBreak;
  }

  /** Why one of the bodies is not valid, if it is not. */
  scan(bodies: Slices, index: number): string | undefined {
    const walker = this.#walker;
    if (bodies !== this.#bodies) {
      this.#allUtf8 = isUtf8(bodies.bytes.subarray(...bodies.span()));
      this.#bodies = bodies;
    }
    walker.walk(bodies.bytes, bodies.starts[index], bodies.ends[index], this.#objectsOnly);
    return walker.problem ?? (this.#allUtf8 || isUtf8(bodies.at(index)) ? undefined : 'The JSON is not valid UTF-8');
  }

  /**
   * For each path, that field of each body. A string gives its text, and anything else its JSON as written. The field is
   * absent if it is `null` or missing, or if the body is invalid. A column with no escapes is a view of the bodies.
   */
  columns(bodies: Slices, onInvalid: (index: number, reason: string) => void): Slices[] {
    const walker = this.#walker;
    const columns = Array.from({ length: this.#pathCount }, () => Slices.absent(bodies.bytes, bodies.count));
    const escaped = columns.map((): number[] => []);
    for (let i = 0; i < bodies.count; i++) {
      const problem = this.scan(bodies, i);
      if (problem) {
        onInvalid(i, problem);
        continue;
      }
      for (let path = 0; path < columns.length; path++) {
        if (!walker.select(path)) continue;
        columns[path].starts[i] = walker.start;
        columns[path].ends[i] = walker.end;
        if (walker.escaped) escaped[path].push(i);
      }
    }
    return columns.map((column, path) => (escaped[path].length > 0 ? this.#unescaped(column, escaped[path]) : column));
  }

  /** A copy of a column, with the escapes resolved in the values at `indexes`, which rise. */
  #unescaped(column: Slices, indexes: readonly number[]): Slices {
    const walker = this.#walker;
    const copy = new SlicesBuilder({ expectedCount: column.count, expectedBytes: column.byteLength });
    walker.reset(column.bytes);
    for (let i = 0, next = 0; i < column.count; i++) {
      if (!column.has(i)) {
        copy.addAbsent();
        continue;
      }
      walker.start = column.starts[i];
      walker.end = column.ends[i];
      walker.escaped = indexes[next] === i;
      if (walker.escaped) next++;
      walker.copyTo(copy.writer);
      copy.endValue();
    }
    return copy.finish();
  }
}
