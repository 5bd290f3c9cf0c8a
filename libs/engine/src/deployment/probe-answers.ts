import { LRUCache } from 'lru-cache';
import { viewOf } from './prompt-probes.js';
import type { PromptView } from './prompt-view.js';
import type { ServedModel } from './served-model.js';

/** A server can be restarted with another template behind the same address, so answers are renewed this often. */
export const RENEW_MS = 10 * 60_000;
/** A server that could not be probed is probed again after this long. */
const RETRY_MS = 15_000;

/** A remembered answer. It has no value if the server could not be asked. */
type Answer = { value?: unknown };
type Find = () => Promise<unknown>;

export class NotLearned extends Error {}

/** Remembers what probes have shown of one served model's template, so that each question is asked once. */
export class ProbeAnswers {
  private answers = newAnswers();

  constructor(private readonly served: ServedModel) {}

  /** Requests wait for the first answer to a question. Later they use the old answer while it is renewed. */
  async to<Value>(question: string, find: () => Promise<Value>): Promise<Value> {
    const answer = await this.answers.fetch(question, { context: find });
    if (answer?.value === undefined) throw new NotLearned();
    return answer.value as Value;
  }

  /** The answer if it is known. This asks the server nothing. */
  peek(question: string): unknown {
    return this.answers.peek(question)?.value;
  }

  /** The best way to see the model's prompts. It is absent if there is none. */
  async view(withTools: boolean): Promise<PromptView | undefined> {
    return (await this.to(`view ${withTools}`, async () => ({ view: await viewOf(this.served, withTools) }))).view;
  }

  forget(): void {
    this.answers = newAnswers();
  }
}

function newAnswers(): LRUCache<string, Answer, Find> {
  return new LRUCache<string, Answer, Find>({
    // This is more than the number of questions, so no answer is pushed out.
    max: 1024,
    ttl: RENEW_MS,
    allowStale: true,
    noDeleteOnStaleGet: true,
    fetchMethod: (_question, stale, { context: find, options }) =>
      find().then(
        (value) => ({ value }),
        () => {
          options.ttl = RETRY_MS;
          return stale ?? {};
        },
      ),
  });
}
