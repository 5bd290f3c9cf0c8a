import { fieldsOf } from '#engine/protocol';
import { type Capture, type CapturedAttempt } from '#engine/capture';
import { VERSION_FORM } from '#engine';
import { type Case, caseOf, replay, type Replayed, type ReplayOptions } from '../replay.js';
import { FieldMask } from './fields.js';
import { Mask } from './mask.js';
import { maskReply } from './reply.js';

/**
 * Makes a capture that is safe to publish. The request and the replies are masked and then replayed, and the copy is the
 * capture of that replay. So all that derives from them, such as a prompt in token ids, derives from masked text.
 */
export async function redact(subject: Case, options: ReplayOptions): Promise<Replayed & { capture: Case }> {
  const [first, ...later] = subject.attempts;
  const mask = new Mask(first.setup.family);
  const fields = new FieldMask(mask, first.setup.served);
  const request = fields.value(subject.request) as Case['request'];
  const setup = { ...first.setup, extra_body: fieldsOf(fields.value(first.setup.extra_body)) };
  const masked = (one: CapturedAttempt): CapturedAttempt => ({
    ...one,
    setup,
    reply: maskReply(one.reply, mask, fields),
  });

  const { outcome, capture } = await replay(
    { ...subject, request, attempts: [masked(first), ...later.map(masked)] },
    options,
  );
  const server_version = first.server_version?.match(VERSION_FORM)?.[0];
  const attempts = capture.attempts.map((attempt) => ({ ...attempt, server_version }));
  return { outcome, capture: caseOf({ ...capture, id: 'redacted', attempts }, 1) };
}

/** Lists what was wrong with the first reply: the kinds of its findings, or else its error status. */
export function faultsIn({ attempts: [first] }: Capture): string[] {
  if (!first) return [];
  const kinds = [...new Set(first.findings.map(({ kind }) => kind))];
  if (kinds.length > 0 || first.status === 200) return kinds;
  return [first.status === undefined ? 'no reply' : `HTTP ${first.status}`];
}
