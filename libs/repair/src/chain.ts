import type { BackendEvent, ChatBody, ClientEvent, Ending, Family, Finding, Stage, StageFactory } from '#core';
import { isBlank } from '#scanning';
import { CallJoiner } from './calls/call-joiner.js';
import { CallMender } from './calls/call-mender.js';
import { CallStreamer, type CallStreaming } from './calls/call-streamer.js';
import { CallsInText } from './calls/calls-in-text.js';
import { reportedName } from './calls/names.js';
import type { BlockNotes, MendContext } from './context.js';
import type { Expectations } from './expectations.js';
import { HarmonyTranscript } from './harmony-transcript.js';
import type { Fault } from './judge/faults.js';
import { judge, type Verdict } from './judge/judge.js';
import { Tally } from './judge/tally.js';
import { ReasoningSplitter } from './reasoning-splitter.js';
import { skipping, Splice } from './splice.js';
import { LeakedEndTokens, LeftoversBesideCall } from './trailing-markers.js';

/** The stages that mend text, in the order in which a reply passes them. One that has nothing to do returns `next`. */
const TEXT_STAGES: readonly ((next: Stage, context: MendContext) => Stage)[] = [
  (next, context) => (context.family.dialects.includes('harmony') ? new HarmonyTranscript(next, context) : next),
  (next, context) => new LeakedEndTokens(next, context),
  (next, context) => (context.family.markers ? new ReasoningSplitter(next, context, context.family.markers) : next),
  (next, context) => (context.expectations.offersTools ? new CallsInText(next, context) : next),
  (next, context) => (context.expectations.offersTools ? new LeftoversBesideCall(next, context) : next),
];

/** What mending needs to know. Without it a reply is only judged, as a plain completion is. */
export interface Mending {
  request: ChatBody;
  family: Family;
  /** An adapter's stages, which come first. */
  stages?: readonly StageFactory[];
  /** What the client has of the answer that this attempt continues. */
  answerSoFar?: string;
  /** Absent if calls are held. */
  streaming?: CallStreaming;
}

export type Deliver = (event: ClientEvent) => void;

/** Mends one choice of one attempt as it arrives, then judges it. */
export class RepairChain implements Stage<BackendEvent> {
  /** Set once a stage has seen that the rest of the reply is of no use. */
  halted: Fault | undefined;
  private serverSplits = false;
  private shownBytes = 0;
  private readonly findings = new Map<string, Finding>();
  private readonly block: BlockNotes = { opened: false, unconfirmed: false };
  private readonly tally: Tally;
  private readonly first: Stage<BackendEvent>;
  private mender: CallMender | undefined;
  private splice: Splice | undefined;

  constructor(
    private readonly expectations: Expectations,
    mending: Mending | undefined,
    private deliver: Deliver,
  ) {
    this.tally = new Tally((event) => this.halted || this.deliver(event), expectations.json, !mending);
    this.first = mending ? this.assemble(mending) : new CallJoiner(this.tally, expectations.tools);
  }

  push(event: BackendEvent): void {
    if ('text' in event && !this.tally.answered) this.shownBytes += Buffer.byteLength(event.text);
    this.serverSplits ||= event.type === 'reasoning' && !isBlank(event.text);
    if (!this.halted) this.first.push(event);
  }

  end(ending: Ending): void {
    this.first.end(ending);
  }

  /** The same finding for the same function counts once. Not even a plugin can name an undeclared function. */
  report({ kind, action, function: name }: Finding): void {
    const safe = name === undefined || name === 'unknown' ? name : reportedName(name, this.expectations.tools);
    this.findings.set(safe ? `${kind} ${safe}` : kind, safe ? { kind, action, function: safe } : { kind, action });
  }

  /** Call after `end`. */
  verdict(): Verdict {
    const { tally, expectations, block, shownBytes, serverSplits, halted } = this;
    const findings = [...this.findings.values()];
    const calls = this.mender?.checked ?? [];
    const repeatedStart = this.splice?.repeated;
    return judge({ tally, expectations, block, shownBytes, serverSplits, halted, findings, calls, repeatedStart });
  }

  /** From the last stage to the first: join calls, the adapter's stages, splice, mend text, mend calls, tally. */
  private assemble({ request, family, stages = [], answerSoFar, streaming }: Mending): Stage<BackendEvent> {
    const { expectations, block } = this;
    const halt = (fault: Fault): void => void (this.halted ??= fault);
    const context: MendContext = { request, family, expectations, block, halt, report: (one) => this.report(one) };
    const streamer = streaming && new CallStreamer(this.deliver, context, streaming);
    if (streamer) this.deliver = streamer.pass;
    if (answerSoFar) this.deliver = skipping(answerSoFar, this.deliver, halt);

    this.mender = new CallMender(this.tally, context, streamer);
    let next = TEXT_STAGES.reduceRight<Stage>((after, stage) => stage(after, context), this.mender);
    if (answerSoFar) next = this.splice = new Splice(next, context, answerSoFar);
    context.callProgress = streamer?.write;
    for (const stageOf of stages.toReversed()) {
      const stage = stageOf(next, context);
      if (stage !== next && !stage.leavesCalls) context.callProgress = undefined;
      next = stage;
    }
    return new CallJoiner(next, expectations.tools, context.callProgress);
  }
}
