import type { AttemptReason } from '#engine/protocol';
import type { PartFinding } from '#engine/repair';
import type { Trial } from '../attempt/rewrite.js';
import type { Route } from '../contract.js';

/** One attempt as it is planned: what it is for, where it goes, and how its request differs from the client's. */
export type Step = Goal & {
  readonly route: Route;
  readonly reason: AttemptReason;
  readonly changes: Changes;
  readonly waitSeconds?: number;
  /** It repeats a request on a server that has failed it, which only a few requests may do at once. */
  readonly usesBudget?: boolean;
  /** The attempt before it cost the servers nothing, and so does not count towards any limit on attempts. */
  readonly followsFreeAttempt?: boolean;
};

export type Goal =
  /** Asks for the reply as the client did. */
  | { readonly goal: 'reply' }
  /** Asks for the reply again, and tells the model what was wrong with the last one. */
  | { readonly goal: 'correction'; readonly invalidParts: readonly PartFinding[] }
  /** Asks only for the calls that the reply lacks. The text of this attempt is dropped. */
  | { readonly goal: 'calls'; readonly invalidParts: readonly PartFinding[] }
  /** Asks for the rest of an answer that broke off. `owesCall` is set if it broke off inside a call. */
  | { readonly goal: 'continuation'; readonly owesCall: boolean }
  /** Asks for that answer from its start, because its continuation could be read in two ways. */
  | { readonly goal: 'restart'; readonly owesCall: boolean };

/** Changes to the request. They carry over to later steps on the same model. */
export interface Changes {
  readonly thinkingOff?: boolean;
  readonly overChat?: boolean;
  /** How the request is rewritten for a server that has refused it. */
  readonly trial?: Trial;
  /** The token limit that the server would accept, or `null` if it has not said how much. */
  readonly tokenLimit?: number | null;
  /** A stop string has ended the reasoning, so the engine looks for stop strings itself, in the answer alone. */
  readonly keepsStops?: boolean;
}

/** What the model is told to correct. */
export function invalidPartsOf(step: Goal): readonly PartFinding[] {
  return 'invalidParts' in step ? step.invalidParts : [];
}

export function wantsAnswer(invalidParts: readonly PartFinding[]): boolean {
  return invalidParts.some(({ wants }) => wants === 'answer');
}

/** Whether the step continues an answer that the client has begun to get. */
export function resumes(step: Goal): step is Goal & { goal: 'continuation' | 'restart' } {
  return step.goal === 'continuation' || step.goal === 'restart';
}
