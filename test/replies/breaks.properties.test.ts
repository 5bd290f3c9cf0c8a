import fc from 'fast-check';
import { expect, test } from 'vitest';
import { setUp } from '../support/gateway.js';
import { AGENT_TOOLS as tools, APIS, WRITE } from '../support/three-apis.js';

const PIECES = [
  'Apple',
  ' plum',
  ', ',
  '.',
  ' And',
  ' ha',
  '\n',
  '\n\n',
  '    ',
  '- ',
  '1',
  '茶',
  '🍐',
  '`',
  '```\n',
  '<',
  ' <b>',
];

const replies = fc.record({
  reasoning: fc.constantFrom('', 'Let me think.'),
  content: fc.array(fc.constantFrom(...PIECES), { maxLength: 14 }).map((pieces) => `So ${pieces.join('')}.`),
  calls: fc.constantFrom([], [], [WRITE]),
});

const attempts = fc.array(
  fc.record({
    /** The share of its output after which the server dies. */
    diesAt: fc.option(
      fc.nat(20).map((twentieths) => twentieths / 20),
      { freq: 2 },
    ),
    ending: fc.constantFrom('eof', 'error'),
    /** What it does with a partial answer: goes on from it, sends it back first, or ignores it. */
    manner: fc.constantFrom('continues', 'echoes', 'starts over'),
    cut: fc.integer({ min: 1, max: 9 }),
  }),
  { minLength: 2, maxLength: 5 },
);

/** What a server sends of a reply, as deltas. */
function play({ reasoning, content, calls }, { diesAt, ending, manner, cut }, body) {
  const given = body.continue_final_message ? body.messages.at(-1).content : '';
  const chunks = (text: string) => text.match(new RegExp(`[^]{1,${cut}}`, 'gu')) ?? [];
  const deltas = [
    ...chunks(given && manner !== 'starts over' ? '' : reasoning).map((text) => ({ reasoning: text })),
    ...chunks(manner === 'continues' ? content.slice(given.length) : content).map((text) => ({ content: text })),
    ...calls.flatMap(({ name, arguments: args }) => [
      { tool_calls: [{ index: 0, id: 'a', function: { name, arguments: '' } }] },
      ...chunks(JSON.stringify(args)).map((text) => ({ tool_calls: [{ index: 0, function: { arguments: text } }] })),
    ]),
  ];
  const usage = { completion_tokens: 9 };
  return diesAt === null ? { deltas, usage } : { deltas: deltas.slice(0, Math.round(diesAt * deltas.length)), ending };
}

test('wherever and however often a reply breaks, the client gets exactly that reply, or an error', async () => {
  const model = { max_attempts: 5, recovery: { attempts: 4 }, health: { failures: 0 } };
  const { gateway, simulator } = await setUp({ models: { held: {}, eager: {} } });
  const deployments = [{ adapter: 'vllm', url: simulator.url }];
  await gateway.reload({
    models: [
      { name: 'held', deployments, ...model },
      { name: 'eager', deployments, ...model, stream_calls_after: 0 },
    ],
  });
  let joined = 0;

  await fc.assert(
    fc.asyncProperty(
      replies,
      attempts,
      fc.constantFrom(...APIS),
      fc.constantFrom('held', 'eager'),
      async (reply, plan, { ask }, name) => {
        let continuations = 0;
        let tried = 0;
        simulator.models[name] = (body) => {
          continuations += Number(body.continue_final_message === true);
          return play(reply, plan[Math.min(tried++, plan.length - 1)], body);
        };
        const heard = await ask(gateway, { model: name, tools, stream: true });
        const exact = { content: reply.content, calls: reply.calls, error: undefined };
        expect({ error: undefined, ...heard }).toMatchObject(heard.error ? { error: 'stream_broken' } : exact);
        if (continuations > 0 && !heard.error) joined++;
      },
    ),
  );
  // Errors alone would satisfy the property too.
  expect(joined).toBeGreaterThan(30);
});
