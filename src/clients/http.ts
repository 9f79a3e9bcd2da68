import { unescape as percentDecoded } from 'node:querystring';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Agent, Dispatcher } from 'undici';
import type { ComponentContext } from '../core/component.ts';
import { ignore } from '../core/waiting.ts';
import { type HttpClientSettings, publicUrl } from './http-settings.ts';
import { clientTlsOptions } from './tls/index.ts';

export interface HttpAnswer {
  readonly status: number;
  /** No more than the caller asked for. */
  readonly body: Buffer;
}

const compress = promisify(gzip);

/** Posts over kept-alive connections. It follows no redirect, which would lose the body or leak the credentials. */
export class HttpClient {
  readonly #agent: Agent;
  readonly #headers: Readonly<Record<string, string>>;
  readonly #compresses: boolean;

  constructor(agent: Agent, headers: Readonly<Record<string, string>>) {
    this.#agent = agent;
    this.#headers = headers;
    this.#compresses = headers['content-encoding'] === 'gzip';
  }

  /** Any answer resolves, whatever its status. */
  async post(url: URL, body: Buffer, maxAnswerBytes: number): Promise<HttpAnswer> {
    const { origin, pathname, search, username, password } = url;
    const headers = username
      ? { authorization: basic(percentDecoded(username), percentDecoded(password)), ...this.#headers }
      : this.#headers;
    try {
      const sent = this.#compresses ? await compress(body, { level: 1 }) : body;
      return await this.#exchange(
        { origin, path: pathname + search, method: 'POST', headers, body: sent },
        maxAnswerBytes,
      );
    } catch (cause) {
      throw new Error(`Cannot post to ${publicUrl(url)}`, { cause });
    }
  }

  /** Ends every connection. Requests that are under way fail. */
  close(): Promise<void> {
    return this.#agent.destroy();
  }

  /** Not undici's `request`, whose stream for each answer costs more than the rest of a small post. */
  #exchange(request: Dispatcher.DispatchOptions, maxAnswerBytes: number): Promise<HttpAnswer> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let status = 0;
      let length = 0;
      const finish = (): void => resolve({ status, body: Buffer.concat(chunks, Math.min(length, maxAnswerBytes)) });
      this.#agent.dispatch(request, {
        onRequestStart: ignore,
        onResponseStart(_controller, statusCode) {
          status = statusCode;
        },
        onResponseData(controller, chunk) {
          chunks.push(chunk);
          length += chunk.length;
          if (length <= maxAnswerBytes) return;
          finish();
          controller.abort(new Error('The answer is too long'));
        },
        onResponseEnd: finish,
        onResponseError: (_controller, error) => reject(error),
      });
    });
  }
}

/** Loads the library and any key stores. The result makes a client for one session of a sink, which `signal` ends. */
export async function prepareHttpClient(
  settings: HttpClientSettings,
  urls: readonly URL[],
  ownHeaders: Readonly<Record<string, string>>,
  context: ComponentContext,
): Promise<(signal: AbortSignal) => HttpClient> {
  const { Agent } = await import('undici');
  const { counters } = context;
  const { username, password = '', bearerToken, requestTimeout } = settings;
  const tls = await clientTlsOptions({ ...settings, ssl: urls.some((url) => url.protocol === 'https:') }, context);
  const headers = {
    'user-agent': 'millrace',
    ...ownHeaders,
    ...(username && { authorization: basic(username, password) }),
    ...(bearerToken && { authorization: `Bearer ${bearerToken}` }),
    ...(settings.compression === 'gzip' && { 'content-encoding': 'gzip' }),
    ...Object.fromEntries(Array.from(settings['headers.*'], ([name, value]) => [name.toLowerCase(), value])),
  };
  return (signal) => {
    const agent = new Agent({
      connect: { ...tls, timeout: settings.connectTimeout },
      headersTimeout: requestTimeout,
      bodyTimeout: requestTimeout,
    })
      .on('connect', () => counters.add('ConnectionCreatedCount'))
      .on('disconnect', () => counters.add('ConnectionClosedCount'))
      .on('connectionError', () => counters.add('ConnectionFailedCount'));
    const client = new HttpClient(agent, headers);
    signal.addEventListener('abort', () => void client.close(), { once: true });
    return client;
  };
}

function basic(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** What an answer says, for the reason of a dead letter. It may quote the event, so it is not for the log. */
export function describeAnswer({ status, body }: HttpAnswer): string {
  const text = body.toString('utf8', 0, 500).trim();
  return `The server answered ${status}${text && `: ${text}`}`;
}
