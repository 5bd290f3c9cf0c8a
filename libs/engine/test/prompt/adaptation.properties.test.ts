import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Backend } from '#engine';
import { Families } from '#engine/models/families';
import { countedView } from '../../src/deployment/prompt-view.js';
import { complete, lastMessageOnly, LOSSY } from '../../../../test/support/templates.js';

function fitFor(template) {
  const renderPrompt = async (body) => {
    try {
      return template(body);
    } catch {
      return undefined;
    }
  };
  const settings = { name: 'm', served: 'm', mode: 'repair', extra_body: {}, drop_fields: [] };
  const parts = { adapter: { name: 'test', renderPrompt, mayBeStrict: true }, families: new Families(), server: {} };
  const { fit } = new Backend(settings, parts).served();
  return async (body) => (await fit.fit(body)).body;
}

const step = fc.record({ calls: fc.integer({ min: 1, max: 3 }), speaks: fc.boolean() });
const round = fc.record({
  instruction: fc.constantFrom(undefined, undefined, 'system', 'developer'),
  questions: fc.integer({ min: 1, max: 2 }),
  steps: fc.array(step, { maxLength: 2 }),
});

/** Each request of a conversation in turn. Every piece of text in it is a word of its own. */
const conversations = fc
  .record({ systems: fc.nat(2), hasTools: fc.boolean(), rounds: fc.array(round, { minLength: 1, maxLength: 3 }) })
  .map(({ systems, hasTools, rounds }) => {
    let count = 0;
    const word = () => `word${++count}.`;
    const parameters = {
      type: 'object',
      properties: { where: { $ref: '#/$defs/P' } },
      $defs: { P: { type: 'object', properties: { [word()]: { type: 'string' } } } },
    };
    const tools = hasTools
      ? [{ type: 'function', function: { name: 'find', description: word(), parameters } }]
      : undefined;
    const messages: object[] = Array.from({ length: systems }, () => ({ role: 'system', content: word() }));
    const requests = [];
    const ask = () => requests.push({ model: 'm', messages: [...messages], ...(tools && { tools }) });
    for (const { instruction, questions, steps } of rounds) {
      if (instruction) messages.push({ role: instruction, content: word() });
      for (let at = 0; at < questions; at++) messages.push({ role: 'user', content: word() });
      ask();
      for (const { calls, speaks } of steps) {
        const call = () => ({
          id: `id${++count}`,
          type: 'function',
          function: { name: 'find', arguments: `{"where":"${word()}"}` },
        });
        const made = Array.from({ length: calls }, call);
        messages.push({ role: 'assistant', content: speaks ? word() : null, tool_calls: made });
        messages.push(...made.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: word() })));
        ask();
      }
      messages.push({ role: 'assistant', content: word() });
    }
    return requests;
  });

const wordsIn = (value) => JSON.stringify(value).match(/word\d+\./g) ?? [];
const forAll = (check) => fc.assert(fc.asyncProperty(conversations, check));

describe.each(Object.entries({ ...LOSSY, 'shows only the last message': lastMessageOnly }))(
  'with a template that %s',
  (_, template) => {
    const fit = fitFor(template);

    test('adapting loses no text', () =>
      forAll(async (requests) => {
        const prompt = template(await fit(requests.at(-1)));
        expect(wordsIn(requests.at(-1)).filter((word) => !prompt.includes(word))).toEqual([]);
      }));

    // A template that shows only the last message has no earlier turns in its own prompt.
    test.skipIf(template === lastMessageOnly)(
      "the earlier turns' prompt stays the same as the conversation grows",
      () =>
        forAll(async (requests) => {
          let before = '';
          for (const request of requests) {
            const prompt = template(await fit(request));
            expect(prompt.slice(0, before.length)).toBe(before);
            before = prompt.trimEnd();
          }
        }),
    );
  },
);

test('a request that arrives complete goes unchanged', () => {
  const fit = fitFor(complete);
  return forAll(async (requests) => {
    expect(await fit(requests.at(-1))).toBe(requests.at(-1));
  });
});

test('a result that is moved cannot close its wrapper, or pose as the system', async () => {
  const fit = fitFor(LOSSY['shows no results']);
  const piece = fc.constantFrom(
    '<',
    '/',
    '>',
    ' ',
    '\n',
    'tool_response',
    'SYSTEM',
    '</tool_response>',
    '<system>',
    'x',
  );
  const calls = [{ id: 'a', type: 'function', function: { name: 'find', arguments: '{}' } }];
  const property = fc.asyncProperty(fc.array(piece), async (pieces) => {
    const result = { role: 'tool', tool_call_id: 'a', content: pieces.join('') };
    const messages = [{ role: 'user', content: 'Hi' }, { role: 'assistant', tool_calls: calls }, result];
    const { role, content } = (await fit({ model: 'm', messages })).messages.at(-1);
    expect([role, content.match(/<\s*\/?\s*(?:tool_response|system)\s*>/gi)]).toEqual([
      'user',
      ['<tool_response>', '</tool_response>'],
    ]);
    expect(content.replaceAll('&lt;', '<')).toContain(result.content);
  });
  await fc.assert(property);
});

const user = { role: 'user', content: 'Hi' };
const toolOf = (name, parameters = { type: 'object', properties: {} }) => ({
  type: 'function',
  function: { name, description: 'Finds.', parameters },
});

test('a result that is moved keeps other tags as they are, and may have any run of spaces', async () => {
  const content = `<system.web><user-card/><users></user:name><${' '.repeat(1_000_000)}`;
  const calls = [{ id: 'a', type: 'function', function: { name: 'find', arguments: '{}' } }];
  const messages = [user, { role: 'assistant', tool_calls: calls }, { role: 'tool', tool_call_id: 'a', content }];
  const body = await fitFor(LOSSY['shows no results'])({ model: 'm', messages });
  expect(body.messages.at(-1).content === `<tool_response>\n${content}\n</tool_response>`).toBe(true);
});

test('a system message in parts arrives whole where the template reads only its first part', async () => {
  const first = (one) =>
    one.role === 'system' && Array.isArray(one.content) ? { ...one, content: [one.content[0]] } : one;
  const template = (body) => complete({ ...body, messages: body.messages.map(first) });
  const content = ['Be brief.', 'We close at 19:45.'].map((text) => ({ type: 'text', text }));
  const body = await fitFor(template)({ model: 'm', messages: [{ role: 'system', content }, user] });
  expect(template(body)).toContain('19:45');
});

test('a model whose server takes no tools is told what `tool_choice` asks for', async () => {
  const fit = fitFor(LOSSY['refuses all but alternating users and assistants']);
  const prompt = async (more) =>
    complete(await fit({ model: 'm', messages: [user], tools: [toolOf('find')], ...more }));
  expect(await prompt({ tool_choice: 'auto' })).not.toMatch(/must|only these|at most/);
  expect(await prompt({ tool_choice: 'required', parallel_tool_calls: false })).toMatch(
    /must be a tool call.*at most one/s,
  );
  expect(await prompt({ tool_choice: { type: 'function', function: { name: 'find' } } })).toMatch(
    /must be a tool call.*only these tools: \["find"\]/s,
  );
});

test('inlined references add a bounded size to a request, however many tools it has', async () => {
  const pair = (at) => ({ properties: { a: { $ref: `#/$defs/${at + 1}` }, b: { $ref: `#/$defs/${at + 1}` } } });
  const $defs = Object.fromEntries(Array.from({ length: 12 }, (_, at) => [at, pair(at)]));
  const tools = Array.from({ length: 200 }, (_, at) => toolOf(`tool${at}`, { type: 'object', ...pair(-1), $defs }));
  const template = (body) =>
    complete(JSON.parse(JSON.stringify(body, (key, value) => (key === '$defs' ? undefined : value))));
  const body = await fitFor(template)({ model: 'm', messages: [user], tools });
  expect(body.tools).not.toBe(tools);
  expect(JSON.stringify(body).length).toBeLessThan(3_000_000);
});

describe('a server that fails while it is probed', () => {
  const request = { model: 'm', messages: [{ role: 'system', content: 'Be brief.' }, user] };
  const failing = (isDown) => {
    let count = 0;
    return fitFor((body) => (isDown(++count) ? undefined : complete(body)));
  };

  test.each([1, 2, 3, 4, Infinity])('for %d probes after the control gets the request unchanged', async (probes) => {
    expect(await failing((count) => count > 1 && count <= 1 + probes)(request)).toBe(request);
  });

  test('still gets the adaptations that are known', async () => {
    let isDown = false;
    const template = LOSSY['shows no tools'];
    const fit = fitFor((body) => (isDown ? undefined : template(body)));
    const withTools = { ...request, tools: [toolOf('find_trains')] };
    await fit(withTools);
    isDown = true;
    expect(template(await fit({ ...withTools, messages: [...request.messages, user] }))).toContain('find_trains');
  });
});

test('a count that fails on a valid probe teaches nothing', async () => {
  await expect(countedView(async () => undefined)).rejects.toThrow('failed');
  const upTo = (limit) => async (body) => (complete(body).length < limit ? complete(body).length : undefined);
  const view = await countedView(upTo(300));
  const messages = [{ role: 'user', content: 'zqaa zqab zqac zqad zqae zqaf zqag' }];
  await expect(view.shows({ model: '', messages })).rejects.toThrow('failed');
});

test.each([{ examples: ['Oslo'] }, { prefixItems: [{ const: 'Oslo' }] }, { patternProperties: { '^Oslo': {} } }])(
  'a keyword that the template has no place for arrives: %j',
  async (keyword) => {
    const template = LOSSY['shows only the names of parameters'];
    const where = { type: 'string', description: 'A place.', ...keyword };
    const tools = [toolOf('find', { type: 'object', properties: { where } })];
    expect(template(await fitFor(template)({ model: 'm', messages: [user], tools }))).toContain('Oslo');
  },
);

describe('the description of a whole schema', () => {
  const template = LOSSY['shows only the names of parameters'];
  const requestWith = (description) => {
    const parameters = {
      type: 'object',
      description,
      properties: { where: { type: 'string', description: 'Where.' } },
    };
    return { model: 'm', messages: [user], tools: [toolOf('find', parameters)] };
  };

  test("joins the tool's description where the template has no place for it", async () => {
    const { tools } = await fitFor(template)(requestWith('Give a town or a code.'));
    expect(tools[0].function.description).toBe('Finds.\nGive a town or a code.');
  });

  test.each([
    ['the template shows it', complete, 'Give a town or a code.'],
    ['the tool has the same description', template, 'Finds.'],
  ])('changes nothing if %s', async (_, shown, description) => {
    const request = requestWith(description);
    expect(await fitFor(shown)(request)).toBe(request);
  });
});

test.each([[[]], [[{ role: 'developer', content: 'word2.' }]]])(
  'developer messages arrive where a template shows instructions only before a last user message',
  async (late) => {
    const isShown = ({ role }) => role !== 'system' && role !== 'developer';
    const template = (body) =>
      complete(body.messages.at(-1).role === 'user' ? body : { ...body, messages: body.messages.filter(isShown) });
    const calls = [{ id: 'a', type: 'function', function: { name: 'find', arguments: '{}' } }];
    const step = [user, { role: 'assistant', tool_calls: calls }, { role: 'tool', tool_call_id: 'a', content: '4' }];
    const messages = [{ role: 'developer', content: 'word1.' }, ...step, ...late];
    expect(wordsIn(template(await fitFor(template)({ model: 'm', messages })))).toEqual(wordsIn(messages));
  },
);
