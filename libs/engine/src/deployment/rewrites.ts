import type { ChatBody, Family, RewriteRule, TransportName } from '#engine/protocol';

/** The server may be upgraded or given other flags, so what it has refused is tried again after this long. */
const REMEMBERED_MS = 10 * 60_000;

/** Remembers how requests must be rewritten for one server. It is told of a rewrite only once that has worked. */
export class Rewrites {
  /** These maps hold the time of the latest evidence. */
  private readonly rulesOn = new Map<TransportName, Map<RewriteRule, number>>();
  private readonly refused = new Map<string, number>();
  private readonly accepted = new Map<string, number>();

  constructor(private readonly possible: readonly RewriteRule[] = []) {}

  /** The rules that the server is known to need on this transport, with those that one request is trying. */
  rulesFor(transport: TransportName, trying: readonly RewriteRule[] = []): RewriteRule[] {
    const known = this.rulesOn.get(transport);
    return this.possible.filter((rule) => trying.includes(rule) || isRecent(known?.get(rule)));
  }

  /** The rules that match this refusal, and that would change this body. */
  rulesAfter(refusal: string, sent: ChatBody, family: Family, tried: readonly RewriteRule[]): RewriteRule[] {
    return this.possible.filter(
      (rule) => !tried.includes(rule) && refusal.search(rule.refusal) >= 0 && rule.apply(sent, { family }) !== sent,
    );
  }

  rememberRules(transport: TransportName, rules: readonly RewriteRule[]): void {
    const known = this.rulesOn.get(transport) ?? new Map<RewriteRule, number>();
    for (const rule of rules) known.set(rule, performance.now());
    this.rulesOn.set(transport, known);
  }

  /** Whether the server is known to refuse this addition. */
  refuses(addition: string): boolean {
    return isRecent(this.refused.get(addition));
  }

  noteAccepted(addition: string): void {
    this.accepted.set(addition, performance.now());
  }

  /** If the server has lately accepted the addition, it refused only one caller's request, and other callers keep it. */
  noteRefused(addition: string): void {
    if (!isRecent(this.accepted.get(addition))) this.refused.set(addition, performance.now());
  }

  forget(): void {
    for (const known of [this.rulesOn, this.refused, this.accepted]) known.clear();
  }
}

function isRecent(time = -Infinity): boolean {
  return performance.now() - time < REMEMBERED_MS;
}
