import { createCipheriv, createDecipheriv, createHmac, hash, randomBytes } from 'node:crypto';
import { type ChatBody, type ChatMessage, messageReasoning, withMessages } from '#engine/protocol';

/** Longer reasoning is not kept, and one request gets no more than this back. In UTF-16 units. */
const MAX_KEPT_CHARS = 256 * 1024;
const MAX_RESTORED_CHARS = 4 * 1024 * 1024;
const MAX_TURNS = 1000;
const [IV_BYTES, TAG_BYTES] = [12, 16];

/** Holds encrypted texts by id. It may forget any of them at any time, and it bounds their size and age. */
export interface ReasoningStore {
  put(id: string, text: string): Promise<unknown>;
  get(ids: readonly string[]): Promise<(string | undefined)[]>;
}

/**
 * Keeps the reasoning that came with a call, for clients that replay the call without it. Both the id and the key of a
 * stored text are derived from the caller's secret and the call's random id. Neither of those is stored.
 */
export class ReasoningMemory {
  /** `secret` is different for each caller and model. */
  constructor(
    private readonly store: ReasoningStore,
    private readonly secret: string,
  ) {}

  /** A store that is down costs the model its earlier reasoning, and never costs the request. */
  async keep(callId: string, reasoning: string): Promise<void> {
    if (reasoning.length > MAX_KEPT_CHARS) return;
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.keyOf(callId), iv);
    const encrypted = Buffer.concat([cipher.update(reasoning), cipher.final()]);
    await this.store
      .put(this.idOf(callId), Buffer.concat([iv, cipher.getAuthTag(), encrypted]).toString('base64'))
      .catch(() => {});
  }

  /** Puts reasoning back on the calls that lack it, from the message at `from` on. */
  async restore(body: ChatBody, from: number): Promise<ChatBody> {
    // Kept ids are unique in a conversation. One that is repeated must not make the store send its text many times.
    const byId = new Map<string, ChatMessage>();
    for (const turn of body.messages.slice(from).filter(lacksReasoning).slice(-MAX_TURNS)) {
      const id = String(turn.tool_calls?.[0]?.id);
      if (!byId.has(id)) byId.set(id, turn);
    }
    const turns = [...byId];
    if (turns.length === 0) return body;
    const texts = await this.store.get(turns.map(([callId]) => this.idOf(callId))).catch(() => []);
    const restored = new Map<ChatMessage, ChatMessage>();
    let chars = 0;
    for (const [at, [callId, turn]] of turns.entries()) {
      const text = texts[at];
      const reasoning = text && chars < MAX_RESTORED_CHARS && decrypted(text, this.keyOf(callId));
      if (!reasoning) continue;
      chars += reasoning.length;
      restored.set(turn, { ...turn, reasoning, reasoning_content: reasoning });
    }
    return withMessages(
      body,
      body.messages.map((message) => restored.get(message) ?? message),
    );
  }

  /** An agent's request names hundreds of calls, and a plain hash costs much less than an HMAC. */
  private idOf(callId: string): string {
    return hash('sha256', `${this.secret}\n${callId}`, 'base64url');
  }

  private keyOf(callId: string): Buffer {
    return createHmac('sha256', this.secret).update(callId).digest();
  }
}

export function lacksReasoning(message: ChatMessage): boolean {
  return Boolean(message.tool_calls?.length) && !messageReasoning(message);
}

function decrypted(text: string, key: Buffer): string | undefined {
  const bytes = Buffer.from(text, 'base64');
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}
