// What only Codex does.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Model, Reply } from '#simulator';
import { setUp } from '../support/gateway.js';
import { KEY } from './agent.js';
import { Codex } from './codex.js';

const TASK = 'Correct the capital in notes.txt.';
const DONE: Reply = { reasoning: 'The patch applied.', content: 'It now says Oslo.' };
const PATCH = '*** Begin Patch\n*** Update File: notes.txt\n@@\n-Bergen\n+Oslo\n*** End Patch\n';
const EDIT = { name: 'exec_command', arguments: { cmd: `apply_patch <<'EOF'\n${PATCH}EOF` } };

async function start(replies: Model, { model = 'qwen3', provider = '', keepAlive = 10, ...options } = {}) {
  const settings = { server: { keep_alive_interval: keepAlive }, auth: { keys: [{ name: 'codex', key: KEY }] } };
  const { gateway, simulator } = await setUp({ models: { [model]: replies }, settings, ...options });
  const codex = new Codex(gateway.origin, { model, provider });
  writeFileSync(join(codex.workspace, 'notes.txt'), 'Bergen\n');
  return { gateway, simulator, codex, notes: () => codex.read('notes.txt') };
}

describe('Codex', () => {
  test('edits a file although the server drops its first call and the model doubles a closer', async () => {
    const { codex, gateway, simulator, notes } = await start([
      { reasoning: 'I will patch it.', usage: { completion_tokens: 200 } },
      { reasoning: 'One line changes.', content: '\n</think>\n\n', calls: [EDIT] },
      DONE,
    ]);

    const { status, answers, thoughts } = await codex.do(TASK);

    expect(notes()).toBe('Oslo\n');
    expect({ status, answers }).toEqual({ status: 0, answers: [DONE.content] });
    expect(thoughts).toEqual(['I will patch it.\n\nOne line changes.', DONE.reasoning]);
    expect(simulator.requests[2].body.messages?.slice(-2)).toMatchObject([
      { role: 'assistant', content: '', reasoning: thoughts[0], tool_calls: [{ function: { name: EDIT.name } }] },
      { role: 'tool' },
    ]);
    expect(await gateway.metric('telltale_findings_total', { kind: 'tool_call_dropped', action: 'retried' })).toBe(1);
    expect(await gateway.metric('telltale_findings_total', { kind: 'stray_marker', action: 'repaired' })).toBe(1);
    expect(await gateway.metric('telltale_requests_total')).toBe(2);
  });

  test('edits a file with its custom tool, which it offers to a model that it takes for a GPT', async () => {
    const { codex, notes } = await start([{ calls: [{ name: 'apply_patch', arguments: { input: PATCH } }] }, DONE], {
      model: 'gpt-5.5',
    });

    expect(await codex.do(TASK)).toMatchObject({ status: 0, answers: [DONE.content] });
    expect(notes()).toBe('Oslo\n');
  });

  test('edits a file with gpt-oss on TensorRT-LLM, although the header of the call is broken', async () => {
    const call = `<|channel|>commentary to=functions.${EDIT.name} <|constrain|>json${JSON.stringify(EDIT.arguments)}<|call|>`;
    const answer = `<|channel|>final<|message|>${DONE.content}<|return|>`;
    const { codex, notes } = await start([{ harmony: call }, { harmony: answer }], {
      model: 'gpt-oss',
      server: 'trtllm',
    });

    expect(await codex.do(TASK)).toMatchObject({ status: 0, answers: [DONE.content] });
    expect(notes()).toBe('Oslo\n');
  });

  test('runs a tool from a namespace', async () => {
    const { codex, simulator } = await start([{ calls: [{ name: 'goals__get_goal' }] }, DONE]);

    await codex.do(TASK);

    expect(simulator.requests[1].body.messages?.at(-1)).toMatchObject({
      role: 'tool',
      content: expect.stringContaining('"goal"'),
    });
  });

  test.each<[string, Reply, RegExp]>([
    ['only ever thinks', { reasoning: 'Hm.' }, /reasoning/],
    ['says nothing', {}, /empty/],
    ['is cut off', { content: 'It now', ending: 'eof' }, /broke|ended/],
  ])('fails, and says why, when the model %s', async (_, reply, why) => {
    const { codex } = await start(reply, { provider: 'stream_max_retries = 0' });

    const { status, events } = await codex.do(TASK);

    expect(status).toBe(1);
    expect(events.at(-1)).toMatchObject({ type: 'turn.failed', error: { message: expect.stringMatching(why) } });
  });

  test('waits out a silence that is longer than its idle timeout', async () => {
    const { codex } = await start(
      { ...DONE, delay: 6000 },
      { provider: 'stream_idle_timeout_ms = 3000\nstream_max_retries = 0', keepAlive: 0.2 },
    );

    expect(await codex.do(TASK)).toMatchObject({ status: 0, answers: [DONE.content] });
  });

  test('does without a WebSocket, and without retrying for one', async () => {
    const { codex } = await start(DONE, { provider: 'supports_websockets = true' });

    const { answers, events } = await codex.do(TASK);

    expect(answers).toEqual([DONE.content]);
    expect(events.filter(({ type }) => type === 'error')).toEqual([]);
  });

  test.each([
    ['as a status', { keepAlive: 10 }],
    ['in the stream', { keepAlive: 0.05 }],
  ])('knows an overflow that comes %s, and compacts its history before it goes on', async (_, options) => {
    const overflow = { delay: 500, error: { status: 400, message: 'The prompt is too long.' } };
    const { codex, simulator } = await start([overflow, { content: 'A summary of the work.' }, DONE], options);

    expect((await codex.do(TASK)).events.at(-1).error.message).toContain('ran out of room');

    expect(await codex.do('resume', '--last', 'Go on.')).toMatchObject({ status: 0, answers: [DONE.content] });
    expect(JSON.stringify(simulator.requests[2].body.messages)).toContain('A summary of the work.');
  });

  test('comes back after a 429', async () => {
    const busy = { error: { status: 429 } };
    const { codex, gateway } = await start([busy, busy, busy, DONE]);

    expect(await codex.do(TASK)).toMatchObject({ status: 0, answers: [DONE.content] });
    expect(await gateway.metric('telltale_requests_total', { outcome: 'rejected' })).toBe(1);
  });

  test('asks six times in all for a reply that cannot be had', async () => {
    const { codex, gateway } = await start({});

    expect(await codex.do(TASK)).toMatchObject({ status: 1 });
    expect(await gateway.metric('telltale_requests_total')).toBe(6);
  });
});
