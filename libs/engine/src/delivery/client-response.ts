import {
  type ClientApi,
  type Fields,
  type GatewayError,
  type Report,
  type ServedBy,
  writeJson,
} from '#engine/protocol';
import type { Client } from '../contract.js';

const STREAM_HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  'cache-control': 'no-cache',
  // This tells nginx not to buffer.
  'x-accel-buffering': 'no',
};

/** The HTTP response to the client: its status, its headers, and a JSON body or the start of a stream. */
export class ClientResponse {
  /** Once this is set, it is too late for another status. */
  started = false;
  /** The model and deployment that the headers name. */
  servedBy: ServedBy | undefined;

  constructor(
    readonly client: Client,
    private readonly api: ClientApi,
  ) {}

  /** Encodes the body now, which may throw, and returns the function that sends it. */
  prepareJson(body: Fields, report?: Report, error?: GatewayError): () => void {
    return this.prepare(Buffer.from(writeJson(body)), { 'content-type': 'application/json' }, report, error);
  }

  prepare(bytes: Buffer, given: Record<string, string>, report?: Report, error?: GatewayError): () => void {
    const headers: Record<string, string> = { 'content-length': `${bytes.length}`, ...given };
    const kinds = report && [...new Set(report.findings.map(({ kind }) => kind))].join(',');
    if (kinds) headers['x-telltale-findings'] = kinds;
    return () => {
      this.start(error?.status ?? 200, Object.assign(headers, error?.headers));
      this.client.end(bytes);
    };
  }

  sendError(error: GatewayError, report?: Report): void {
    this.prepareJson(this.api.errorBody(error, report), report, error)();
  }

  startStream(headers?: Record<string, string>): void {
    this.start(200, { ...STREAM_HEADERS, ...headers });
  }

  private start(status: number, headers: Record<string, string>): void {
    if (this.servedBy) {
      headers['x-telltale-model'] = headerText(this.servedBy.model);
      headers['x-telltale-deployment'] = headerText(this.servedBy.deployment);
    }
    this.started = true;
    this.client.start(status, headers);
  }
}

/** A name may be in any script, but a header must be ASCII. */
function headerText(name: string): string {
  if (/^[ -~]*$/.test(name)) return name;
  return name.replace(/[^ -~]+/g, (others) => Buffer.from(others).toString('hex').toUpperCase().replace(/../g, '%$&'));
}
