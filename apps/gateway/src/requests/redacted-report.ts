import type { Capture } from '#engine/capture';
import { type Adapter, GatewayError, SetupError, writeJson } from '#engine/protocol';
import { caseOf, curlLine, readCapture, redact, serverLine, verdictOn } from '#replay';

const REPLAY_SECONDS = 8;

/** What `telltale replay --redact` prints and writes. It holds none of the original's words. */
export interface RedactedReport {
  /** Whether the fault still shows after masking. */
  verdict: string;
  server: string;
  curl: string;
  capture: Capture;
}

export async function redactedReport(text: string, adapters: readonly Adapter[]): Promise<RedactedReport> {
  try {
    const original = caseOf(readCapture(Buffer.from(text), 'The capture'));
    const { capture } = await redact(original, { adapters, timeout: REPLAY_SECONDS });
    const [first] = capture.attempts;
    return {
      verdict: verdictOn(original, capture, 'in the redacted copy'),
      server: serverLine(first),
      curl: curlLine(first.route, writeJson(first.request)),
      capture,
    };
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    throw new GatewayError(422, `No report can be made. ${error.message}`, { code: 'capture_not_replayable' });
  }
}
