import type { ToolCall } from '#core';
import { HarmonyParser, type HarmonySink } from '#harmony';
import { Markers, type Reading, Tape } from '#scanning';
import { TextStage } from './text-stage.js';

const HEADERS = ['analysis', 'commentary', 'final']
  .flatMap((channel) => [`<|channel|>${channel}`, `<|start|>assistant<|channel|>${channel}`])
  .concat('<|start|>assistant to=', 'to=functions.');

/** What is left of the next header once a server has stripped the special tokens. */
const STRIPPED_HEADERS = Markers.of(
  'assistantfinal',
  'assistantcommentary',
  'assistantanalysis',
  'assistant to=functions.',
);

/** Parses content that is a whole harmony transcript, with its markers or with them stripped. */
export class HarmonyTranscript extends TextStage {
  protected *read(tape: Tape): Reading {
    const gap = yield* tape.space();
    if (yield* tape.sees(...HEADERS)) return yield* new HarmonyParser(tape, this.sink()).read();
    if (yield* tape.accept('analysis')) yield* this.readStripped(tape, gap);
    else this.answer(gap);
    yield* tape.passRest(this.answer);
  }

  /** `analysisHm.assistantfinalHi`. Until the second header comes it may be an answer that starts with the word. */
  private *readStripped(tape: Tape, gap: string): Reading {
    const first = yield* tape.peek();
    if (!/[\p{L}\p{N}"“']/u.test(first)) return this.answer(`${gap}analysis`);
    const [thought, header] = yield* tape.readUntil(STRIPPED_HEADERS);
    const cutWhileThinking = this.cut && /^\p{Lu}\p{Ll}*[\s',]/u.test(thought);
    if (!header && !cutWhileThinking) return this.answer(`${gap}analysis${thought}`);

    const restored = new Tape((inner) => new HarmonyParser(inner, this.sink()).read());
    const feed = (text: string): void => restored.feed(text);
    feed(`<|channel|>analysis<|message|>${thought}`);
    for (let next = header; next; next = yield* tape.passUntil(STRIPPED_HEADERS, feed)) {
      yield* tape.accept(next);
      const rest = next.slice('assistant'.length);
      const isCall = rest.startsWith(' to=') || (rest !== 'final' && (yield* tape.sees(' to=')));
      feed(
        `<|end|><|start|>assistant${rest.startsWith(' ') ? '' : '<|channel|>'}${rest}${isCall ? '' : '<|message|>'}`,
      );
      if (rest === 'final') yield* tape.passRest(feed);
    }
    restored.close();
  }

  private sink(): HarmonySink {
    const { tools, offersTools } = this.context.expectations;
    const isCall = ({ name }: ToolCall): boolean => offersTools && (name === '' || tools.has(name));
    return {
      offersTools,
      text: (type, text) => {
        this.repaired('reasoning_in_content');
        this.next.push({ type, text });
      },
      call: (call, markup) => {
        if (isCall(call)) this.next.push({ type: 'call', call: { ...call, inText: true } });
        else this.answer(markup);
      },
      strayMarker: () => this.repaired('stray_marker'),
    };
  }
}
