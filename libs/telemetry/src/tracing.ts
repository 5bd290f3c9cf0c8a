import type { IncomingHttpHeaders } from 'node:http';
import type { RequestRecord } from './record.js';

export interface TracingOptions {
  endpoint: string;
  headers: Record<string, string>;
  service_name: string;
  sample_ratio: number;
}

export interface Tracing {
  begin(headers: IncomingHttpHeaders): RequestTrace;
  /** Sends the spans that are waiting. */
  close(): Promise<void>;
}

export interface RequestTrace {
  /** Begins the next attempt's span, and returns the headers that tell the backend of it. */
  attempt(): Record<string, string> | undefined;
  end(record: RequestRecord): void;
}

/** Without options, nothing of OpenTelemetry is loaded. */
export async function startTracing(options: TracingOptions | undefined): Promise<Tracing> {
  if (!options) return NO_TRACING;
  const { OtlpTracing } = await import('./otlp.js');
  return new OtlpTracing(options);
}

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

/** It makes no spans, but keeps the client's trace and the backend's joined. */
const NO_TRACING: Tracing = {
  begin: ({ traceparent }) => ({
    attempt: () => (typeof traceparent === 'string' && TRACEPARENT.test(traceparent) ? { traceparent } : undefined),
    end() {},
  }),
  close: () => Promise.resolve(),
};
