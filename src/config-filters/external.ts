import { execFile } from 'node:child_process';
import { defineComponent } from '../core/component.ts';
import { setting } from '../core/setting.ts';
import { charsetSetting } from '../formats/charsets.ts';

const MAX_OUTPUT_BYTES = 1 << 20;

export default defineComponent({
  kind: 'configfilter',
  aliases: ['external'],
  classNames: ['org.apache.flume.configfilter.ExternalProcessConfigFilter'],
  summary: 'Runs a program with the key as its last argument. The first line that it prints is the answer.',
  settings: {
    command: setting.text('The program and its arguments, split at blanks. No shell runs it.', {
      required: true,
      secret: true,
    }),
    charset: charsetSetting('The charset of its output.'),
    timeout: setting.integer('Milliseconds after which the program is killed.', { default: 30_000, min: 1 }),
  },
  create: ({ command, charset, timeout }) => ({
    async lookUp(key) {
      const [program, ...args] = command.split(/\s+/);
      const output = charset.decode(await run(program, [...args, key], timeout));
      if (output === '') throw new Error(`${program} printed nothing`);
      return output.split(/[\r\n]/, 1)[0];
    },
  }),
});

/** Node's own errors quote the arguments and the error output, and either may hold a secret. */
function run(program: string, args: readonly string[], timeout: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const options = { encoding: 'buffer', timeout, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES } as const;
    const child = execFile(program, args, options, (error, stdout) => {
      if (!error) return resolve(stdout);
      const fail = (how: string): void => reject(new Error(`${program} ${how}`));
      if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') fail('printed more than 1 MiB');
      else if (error.killed) fail(`did not end within ${timeout} ms`);
      else if (typeof error.code === 'string') fail(`cannot be run (${error.code})`);
      else fail(`ended with ${error.signal ?? `status ${error.code}`}`);
    });
    child.stdin?.end();
  });
}
