// Builds dist/. Node loads each module through several system calls, so what nearly every agent needs is one file.
// Other components stay apart, and load only when a config names them.
import { execSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { build } from 'rolldown';

const KAFKA_LIBRARY = /[\\/]kafka[\\/]library\.ts$/;
// Node scans a CommonJS package for its exports when it is imported, and loads all that a built-in module has.
const REQUIRED =
  /^(node:(?!module)|(avsc|commander|dot-properties|fastest-levenshtein|node-forge|snappy|undici|@node-rs.crc32)$)/;
const WRAPPER = '\0required:';
const GROUPS = [
  {
    name: 'engine',
    test: /src.(registry|core|runtime.(agent|logging)|library.create-agent|selectors.replicating|channels.memory.index)/,
  },
  { name: 'files', test: /src.(sources.taildir|channels.file.index|sinks.file-roll|serializers.text)/ },
  { name: 'command', test: /src.(cli.(agent|run-agent|heap)|admin.control-socket)/ },
];

rmSync('dist', { recursive: true, force: true });
execSync('tsc -p tsconfig.build.json && tsc -p src/admin/page', { stdio: 'inherit' });
cpSync('src/admin/page', 'dist/admin/page', { recursive: true, filter: (path) => !/\.(ts|json)$/.test(path) });
await import('./bundle-kafka-library.ts');
await build({
  input: { index: 'src/index.ts', 'testing/index': 'src/testing/index.ts', 'cli/main': 'src/cli/main.ts' },
  platform: 'node',
  checks: { ineffectiveDynamicImport: false },
  preserveEntrySignatures: 'allow-extension',
  plugins: [
    {
      name: 'packages',
      resolveId(id, importer, { kind }) {
        if (!importer || id.startsWith('.') || id.startsWith('\0') || isAbsolute(id)) return null;
        return kind !== 'require-call' && REQUIRED.test(id) ? `${WRAPPER}${id}.cjs` : { id, external: true };
      },
      load: (id) => (id.startsWith(WRAPPER) ? `module.exports = require('${id.slice(WRAPPER.length, -4)}');` : null),
    },
    {
      name: 'kafka-library',
      async resolveId(id, importer) {
        const path = id.endsWith('/library.ts') && (await this.resolve(id, importer))?.id;
        return path && KAFKA_LIBRARY.test(path) ? { id: '../clients/kafka/library.js', external: 'absolute' } : null;
      },
    },
  ],
  // One folder down, as are the modules that find files through `import.meta.url`.
  output: {
    dir: 'dist',
    chunkFileNames: 'chunks/[name]-[hash].js',
    minifyInternalExports: false,
    codeSplitting: { groups: GROUPS },
  },
});
chmodSync('dist/cli/main.js', 0o755);
