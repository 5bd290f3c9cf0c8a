import { fieldsOf, parseJson, SetupError, textOf } from '#engine/protocol';
import type { Capture } from '#engine/capture';
import { readCapture } from '#replay';
import { troubleOf } from '../doctor/index.js';

const TIMEOUT_MS = 30_000;

/** Asks a gateway for a request's capture, by the gateway's request id or the client's. */
export async function fetchCapture(id: string, gateway: string, key: string | undefined): Promise<Capture> {
  if (key && !/^[ -~]+$/.test(key)) throw new SetupError('The master key cannot be sent: expected one line of ASCII.');
  const response = await fetch(`${gateway}/requests/${encodeURIComponent(id)}/capture`, {
    headers: key ? { authorization: `Bearer ${key}` } : {},
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: unknown) => {
    const { problem } = troubleOf(error);
    throw new SetupError(`There is no file ${id}, and ${gateway} cannot be reached: ${problem}. Check --gateway.`);
  });
  const bytes = Buffer.from(await response.arrayBuffer());
  if (response.ok) return readCapture(bytes, `The reply of ${gateway}`);

  const { message, code } = fieldsOf(fieldsOf(parseJson(bytes.toString()))['error']);
  const said = textOf(message).replace(/\p{Cc}/gu, ' ') || `HTTP ${response.status}.`;
  const wantsKey = [401, 403].includes(response.status) && code !== 'master_key_not_set';
  const advice = wantsKey ? ' Give the master key in --key or TELLTALE_MASTER_KEY.' : '';
  throw new SetupError(`${gateway} gave no capture of ${id}: ${said}${advice}`);
}
