import { requestOnce } from './request-once.js';

const PATIENCE_MS = 2000;

/**
 * What a server's health route says.
 * - `hung`: it did not answer in time, or answered with a 5xx.
 * - `unknown`: anything else. A server that refuses connections may be finishing its last replies.
 */
export type Wellness = 'well' | 'hung' | 'unknown';

/** TLS takes the server's name from the `host` header, so the URL may hold one of its addresses. */
export async function probe(url: string, headers: Record<string, string>): Promise<Wellness> {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    const { statusCode, body } = await requestOnce(url, { headers, signal });
    await body.dump();
    if (statusCode < 300) return 'well';
    return statusCode >= 500 ? 'hung' : 'unknown';
  } catch {
    return signal.aborted ? 'hung' : 'unknown';
  }
}
