import fc from 'fast-check';
import { decode } from 'gpt-tokenizer/encoding/o200k_base';
import { expect, test } from 'vitest';
import { BUILT_IN_ADAPTERS as adapters } from '#engine/backends/adapters';
import type { CapturedAttempt } from '#engine/capture';
import { type Case, faultsIn, redact, replay } from '#replay';

const how = { adapters, timeout: 60 };
/** Each run is two replays. */
const numRuns = Math.ceil(Number(process.env['FUZZ_RUNS'] ?? 500) / 100);

/** These use letters and digits of which no placeholder, and nothing else in a capture, has five in a row. */
const word = (...alphabets: string[]) =>
  fc
    .constantFrom(...alphabets)
    .chain((letters) => fc.string({ unit: fc.constantFrom(...Array.from(letters)), minLength: 6 }));
const secrets = fc.record({
  name: word('aeiouy', 'AEIOUY'),
  text: word('aeiouy', 'абвгд', '秘密の話', '😀🔑', 'éøåü'),
  digits: word('6789'),
});
type Secrets = typeof secrets extends fc.Arbitrary<infer Value> ? Value : never;

function requestWith({ name, text, digits }: Secrets) {
  const number = Number(digits.slice(0, 9));
  const schema = {
    type: 'object',
    title: text,
    properties: { [name]: { type: 'string', enum: [text], description: text }, type: { default: { text: number } } },
    $defs: { [name]: { const: number, minimum: number, pattern: text, format: name } },
    required: [name],
  };
  const call = { id: name, type: 'function', function: { name, arguments: JSON.stringify({ [name]: text }) } };
  return {
    model: name,
    user: text,
    stop: [text],
    metadata: { user: text, code: number, seed: number },
    [name]: { role: text, max_tokens: number, list: [number] },
    chat_template_kwargs: { [name]: text },
    tools: [{ type: 'function', function: { name, description: text, parameters: schema } }],
    messages: [
      { role: 'system', content: `<think>${text}</think> "${digits}" \\n${name}` },
      { role: 'user', name, content: [{ type: 'text', text }] },
      { role: 'assistant', content: null, reasoning: text, tool_calls: [call] },
      { role: 'tool', tool_call_id: name, content: `${name}@${text}.${digits}` },
    ],
  };
}

const stream = (choices: object[]) => choices.map((one) => `data: ${JSON.stringify({ choices: [one] })}\n\n`).join('');
const cut = (text: string, size: number) => text.match(new RegExp(`.{1,${size}}`, 'gsu'));

/** Each has a fault, and what differs from the usual attempt. */
const REPLIES: Record<string, (secrets: Secrets, size: number) => Partial<CapturedAttempt>> = {
  nonStreaming: ({ name, text, digits }) => {
    const tool_calls = [{ id: name, function: { name, arguments: { [text]: Number(digits.slice(0, 9)) } } }];
    const logprobs = { content: [{ token: text, bytes: [...Buffer.from(text)] }] };
    const message = { reasoning: text, content: `</think>${text}`, tool_calls, [name]: text };
    const choices = [{ message, logprobs, finish_reason: 'tool_calls', stop_reason: text }];
    return { reply: JSON.stringify({ id: name, model: name, system_fingerprint: text, choices }) };
  },
  streamed: ({ name, text }, size) => {
    const content = `${text} <tool_call>{"name": "${name}", "arguments": {"${name}": "${text}"}}</tool_call>`;
    const deltas = cut(content, size).map((piece) => ({ delta: { content: piece } }));
    return { reply: `: ${text}\n\n${stream([...deltas, { delta: {}, finish_reason: 'stop' }])}data: [DONE]\n\n` };
  },
  broken: ({ name, text }) => ({
    reply: `${stream([{ delta: { content: text } }])}event: ${name}\ndata: {"${text}`,
    broken: true,
  }),
  refused: ({ name, text }) => ({ status: 400, reply: JSON.stringify({ error: { message: text, type: name } }) }),
  page: ({ text, digits }) => ({ status: 404, reply: `<html>${text}\r\n${digits}</html>` }),
  harmony: ({ name, text }, size) => {
    const raw = `<|channel|>commentary to=functions.${name} json{"${name}": "${text}"}<|call|>`;
    const pieces = cut(raw, size).map((piece) => ({ text: piece }));
    return { route: '/completions', reply: stream([...pieces, { text: '', finish_reason: 'stop' }]) };
  },
};

function caseWith(planted: Secrets, kind: string, size: number): Case {
  const { name, text } = planted;
  const isRaw = kind === 'harmony';
  const setup = {
    served: 'the-model',
    adapter: 'vllm',
    family: { name: isRaw ? 'gpt-oss' : 'qwen3' },
    transport: isRaw ? 'raw' : 'chat',
    extra_body: { [`${name}_x`]: text },
  };
  const said = [{ kind: 'text', text }];
  const findings = [{ kind: 'empty_reply', action: 'failed', function: name }];
  const request = { ...requestWith(planted), stream: kind !== 'nonStreaming' };
  const attempt = { number: 1, setup, route: '/chat/completions', request, status: 200, said, findings };
  const attempts = [{ ...attempt, ...REPLIES[kind](planted, size) }];
  return { telltale_capture: 1, id: name, api: 'chat', request, attempts, delivered: said };
}

test.each(Object.keys(REPLIES))('of a %s reply, no planted text is left, and the fault is', async (kind) => {
  const property = fc.asyncProperty(secrets, fc.integer({ min: 1, max: 9 }), async (planted, size) => {
    const original = caseWith(planted, kind, size);
    const { capture } = await redact(original, how);

    const { prompt = [] } = capture.attempts[0].request;
    const copy = JSON.stringify(capture) + decode(prompt.filter((id) => id < 199_998));
    expect(prompt.length > 0).toBe(kind === 'harmony');
    for (const secret of Object.values(planted)) expect(copy).not.toContain(Array.from(secret).slice(0, 6).join(''));
    expect(copy).not.toMatch(/\P{ASCII}/u);
    expect(copy).not.toContain([...Buffer.from(planted.text)].slice(0, 3).join());

    const faults = faultsIn((await replay(original, how)).capture);
    expect(faults).not.toEqual([]);
    expect(faultsIn(capture)).toEqual(faults);
  });
  await fc.assert(property, { numRuns });
});
