import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CONF_DIR_PROPERTY } from '../../core/component.ts';
import { hasCode, MalformedError } from '../../core/errors.ts';

const SITE_FILES = ['core-site.xml', 'hdfs-site.xml'];
const MAX_EXPANSIONS = 20;

/** The properties of Hadoop's site files. */
export interface HadoopSite {
  /** Those that were found. */
  readonly files: readonly string[];
  /** The value of the first of these keys that has one, with `${name}` and `${env.NAME}` filled in. */
  get(...keys: string[]): string | undefined;
  keys(): string[];
}

/** As on Flume's class path, the first directory that has a file supplies it. */
export async function readHadoopSite(
  systemProperties: ReadonlyMap<string, string>,
  environment: NodeJS.ProcessEnv = process.env,
): Promise<HadoopSite> {
  const { HADOOP_CONF_DIR, HADOOP_HOME } = environment;
  const installed = HADOOP_HOME ? [join(HADOOP_HOME, 'etc/hadoop'), join(HADOOP_HOME, 'conf')] : ['/etc/hadoop/conf'];
  const directories = [systemProperties.get(CONF_DIR_PROPERTY), ...(HADOOP_CONF_DIR ? [HADOOP_CONF_DIR] : installed)];
  const properties = new Map<string, string>();
  const files: string[] = [];
  for (const name of SITE_FILES) {
    for (const path of directories.flatMap((directory) => (directory ? join(directory, name) : []))) {
      const text = await readFile(path, 'utf8').catch((error) => {
        if (!hasCode(error, 'ENOENT', 'ENOTDIR')) throw error;
      });
      if (text === undefined) continue;
      for (const [key, value] of await parseSite(text, path)) properties.set(key, value);
      files.push(path);
      break;
    }
  }

  const lookUp = (name: string): string | undefined => {
    const [, variable, fallback] = /^env\.(\w+)(?::?-(.*))?$/.exec(name) ?? [];
    return variable ? environment[variable] || fallback : (systemProperties.get(name) ?? properties.get(name));
  };
  const expand = (value: string): string => {
    let left = MAX_EXPANSIONS;
    const fill = (text: string): string =>
      text.replace(/\$\{([^}$\s]+)\}/g, (whole, name) => {
        const found = lookUp(name);
        return found === undefined || left-- <= 0 ? whole : fill(found);
      });
    return fill(value);
  };
  return {
    files,
    get: (...keys) => keys.map((key) => expand(properties.get(key) ?? '')).find((value) => value !== ''),
    keys: () => [...properties.keys()],
  };
}

async function parseSite(text: string, path: string): Promise<[string, string][]> {
  const configuration = await parseXml(text, path);
  // What it would bring in might be the very address, and going on without it might write to the wrong place.
  if (configuration?.include !== undefined) {
    throw new MalformedError(
      `${path} uses XInclude, which is not supported. Put a copy without it in the -c directory`,
    );
  }
  return (configuration?.property ?? []).flatMap(({ name, value }) =>
    typeof name === 'string' && typeof value === 'string' ? [[name, value] as [string, string]] : [],
  );
}

interface Configuration {
  readonly include?: unknown;
  readonly property?: readonly { name?: unknown; value?: unknown }[];
}

async function parseXml(text: string, path: string): Promise<Configuration | undefined> {
  const { XMLParser, XMLValidator } = await import('fast-xml-parser');
  const verdict = XMLValidator.validate(text);
  if (verdict !== true) throw new MalformedError(`${path} is not well-formed XML, at line ${verdict.err.line}`);
  const parser = new XMLParser({
    parseTagValue: false,
    removeNSPrefix: true,
    // Without it, a reference such as &#47; stays as it is written.
    htmlEntities: true,
    isArray: (tag) => tag === 'property',
  });
  try {
    return parser.parse(text).configuration;
  } catch (cause) {
    throw new MalformedError(`${path} cannot be read as XML`, { cause });
  }
}
