// No compiler need have seen a plugin, and these ways of writing one work.
import { expect, test } from 'vitest';
import { ask, chat, send } from '../support/ask.js';
import { setUp } from '../support/gateway.js';
import { never, pluginOf } from '../support/plugins.js';

const tools = [{ type: 'function', function: { name: 'read', parameters: { type: 'object' } } }];
const loud = (event) => (event.type === 'text' ? { ...event, text: event.text.toUpperCase() } : event);
const behind = (adapter: object, models: Parameters<typeof setUp>[0]['models']) =>
  setUp({
    models,
    settings: { plugins: [pluginOf({ adapters: [{ name: 'acme', ...adapter }] })] },
    deployment: { adapter: 'acme' },
  });

test.each(
  Object.entries({
    'is async': (next) => ({ push: async (event) => next.push(loud(event)), end: async (one) => next.end(one) }),
    'is async, and holds everything until the end'(next) {
      const held: unknown[] = [];
      return {
        push: async (event) => void held.push(loud(event)),
        async end(ending) {
          for (const event of held) next.push(event);
          next.end(ending);
        },
      };
    },
    'waits, or rejects, once its work is done': (next) => ({
      async push(event) {
        next.push(loud(event));
        await never();
      },
      async end(ending) {
        next.end(ending);
        await new Promise((_, reject) => setImmediate(reject));
      },
    }),
    'changes `next` and returns it'(next) {
      const push = next.push.bind(next);
      return Object.assign(next, { push: (event) => push(loud(event)) });
    },
    'writes null for what is absent, and a kind in its own style': (next, { report }) => ({
      push: (event) => next.push(event.call ? { ...event, call: { ...event.call, id: null } } : loud(event)),
      end(ending) {
        report({ kind: 'Acme-quirk', action: 'flagged', function: null });
        next.end(ending);
      },
    }),
  }),
)('a stage that %s', async (_, stage) => {
  const reply = { content: 'Fine.', calls: [{ name: 'read', arguments: {} }] };
  const { openai } = await behind({ stages: [stage] }, { m: reply });
  for (const stream of [false, true]) {
    expect(await chat(openai, { model: 'm', tools, stream })).toMatchObject({
      content: 'FINE.',
      calls: [{ name: 'read' }],
    });
  }
});

test("a stage that changes a chunk's own fields in place changes no other chunk's", async () => {
  const chunk = (choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`;
  const chunks = ['a', 'b', 'c'].map((content) => chunk({ delta: { content }, meta: { n: 1 } }));
  const body = chunks.join('') + chunk({ delta: {}, finish_reason: 'stop' });
  const seen: number[] = [];
  const stage = (next) => ({
    push(event) {
      if (event.fields?.meta) seen.push(event.fields.meta.n++);
      next.push(event);
    },
    end: (ending) => next.end(ending),
  });
  const { gateway } = await behind({ stages: [stage] }, { m: { verbatim: body } });
  expect(await (await send(gateway, { stream: true })).text()).toContain('"meta":{"n":2}');
  expect(seen).toEqual([1, 1, 1]);
});

test("a stage may pass on one object to every reply, and it gains none of a reply's fields", async () => {
  const stamp = { type: 'extra', scope: 'reply', fields: { region: 'eu' } };
  const stage = (next) => {
    next.push(stamp);
    return next;
  };
  const verbatim = JSON.stringify({ trace: 1, choices: [{ message: { content: 'Fine.' }, finish_reason: 'stop' }] });
  const { gateway } = await behind({ stages: [stage] }, { m: { verbatim } });
  expect(await (await send(gateway)).json()).toMatchObject({ region: 'eu', trace: 1 });
  expect(stamp.fields).toEqual({ region: 'eu' });
});

test('a rule may change the ids of a long raw prompt in place', async () => {
  const apply = (body) => (body.prompt.splice(0, Infinity, 1, 2, 3), body);
  const adapter = { defaultTransport: () => 'raw', routeRules: { '/completions': [{ name: 'cut', apply }] } };
  const { gateway, simulator } = await behind(adapter, { 'gpt-oss': { content: 'Fine.' } });
  await ask(gateway, { model: 'gpt-oss', prompt: 'word '.repeat(80_000) });
  expect(simulator.requests.at(-1)?.body['prompt']).toEqual([1, 2, 3]);
});
