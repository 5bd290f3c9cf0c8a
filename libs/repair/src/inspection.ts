import type { ChatBody, Ending, Family, Finding, ReplyEvent, Stage, StageFactory } from '#core';
import { isBlank } from '#scanning';
import { CallMender } from './calls/call-mender.js';
import { CallsInText } from './calls/calls-in-text.js';
import { reportedName } from './calls/names.js';
import type { BlockNotes, MendContext } from './context.js';
import type { Expectations } from './expectations.js';
import { HarmonyTranscript } from './harmony-transcript.js';
import { judge, type Verdict } from './judge/judge.js';
import { Tally } from './judge/tally.js';
import { ReasoningSplitter } from './reasoning-splitter.js';
import { LeakedEndTokens, LeftoversBesideCall } from './trailing-markers.js';

/** The chain, in the order in which a reply passes through it. A step that has nothing to do returns `next`. */
const CHAIN: readonly ((next: Stage, context: MendContext) => Stage)[] = [
  (next, context) => (context.family.dialects.includes('harmony') ? new HarmonyTranscript(next, context) : next),
  (next, context) => new LeakedEndTokens(next, context),
  (next, context) => (context.family.markers ? new ReasoningSplitter(next, context, context.family.markers) : next),
  (next, context) => (context.expectations.offersTools ? new CallsInText(next, context) : next),
  (next, context) => (context.expectations.offersTools ? new LeftoversBesideCall(next, context) : next),
  (next, context) => new CallMender(next, context),
];

/** What mending needs to know. Without it a reply is only judged, as a plain completion is. */
export interface Mending {
  request: ChatBody;
  family: Family;
  /** An adapter's stages, which come first. */
  stages?: readonly StageFactory[];
}

/** Mends one choice of one attempt as it arrives, then judges it. */
export class Inspection implements Stage {
  /** The server sent reasoning apart from the answer. */
  serverSplits = false;
  private shownBytes = 0;
  private readonly findings = new Map<string, Finding>();
  private readonly block: BlockNotes = { opened: false, unconfirmed: false };
  private readonly tally: Tally;
  private readonly chain: Stage;

  constructor(
    private readonly expectations: Expectations,
    mending: Mending | undefined,
    deliver: (event: ReplyEvent) => void,
  ) {
    this.tally = new Tally(deliver, expectations.json, !mending);
    this.chain = this.tally;
    if (!mending) return;
    const { request, family, stages = [] } = mending;
    const context: MendContext = {
      request,
      family,
      expectations,
      block: this.block,
      report: (one) => this.report(one),
    };
    this.chain = [...stages, ...CHAIN].reduceRight((next, stage) => stage(next, context), this.chain);
  }

  push(event: ReplyEvent): void {
    if ('text' in event && !this.tally.answered) this.shownBytes += Buffer.byteLength(event.text);
    this.serverSplits ||= event.type === 'reasoning' && !isBlank(event.text);
    this.chain.push(event);
  }

  end(ending: Ending): void {
    this.chain.end(ending);
  }

  /** The same finding for the same function counts once. Not even a plugin can name an undeclared function. */
  report({ kind, action, function: name }: Finding): void {
    const safe = name === undefined || name === 'unknown' ? name : reportedName(name, this.expectations.tools);
    this.findings.set(safe ? `${kind} ${safe}` : kind, safe ? { kind, action, function: safe } : { kind, action });
  }

  /** Call after `end`. */
  verdict(): Verdict {
    const { tally, expectations, block, shownBytes } = this;
    return judge({ tally, expectations, block, shownBytes, findings: [...this.findings.values()] });
  }
}
