import { describe, expect, it } from 'vitest';
import { messagesApi } from '#apis';

const text = (words: string) => ({ type: 'text', text: words });
const user = (content: unknown) => ({ role: 'user', content });
const assistant = (...content: object[]) => ({ role: 'assistant', content });
const system = (content: unknown, more = {}) => ({ role: 'system', content, ...more });
const tool = (name: string, defer_loading?: boolean) => ({ name, input_schema: { type: 'object' }, defer_loading });
const use = (id: string, name: string, type = 'tool_use') => ({ type, id, name, input: { query: 'limes' } });
const called = (id: string, name: string) => ({
  id,
  type: 'function',
  function: { name, arguments: '{"query":"limes"}' },
});
const BILLING = 'x-anthropic-billing-header: cc_version=2.1.358.539; cc_entrypoint=cli;';
const SEARCH = { type: 'web_search_20250305', name: 'web_search' };

function decode(messages: object[], more = {}) {
  const {
    body,
    fixes = [],
    ...rest
  } = messagesApi.decode(
    { model: 'm', max_tokens: 50, messages: [user('Hi.'), ...messages], ...more },
    { requestId: '0'.repeat(32), callerId: 'ada' },
  );
  const shown = body.tools?.map((one) => one.function.name);
  return { ...rest, body, added: body.messages.slice(1), shown, fixes: [...fixes] };
}

describe("another provider's history", () => {
  const hit = { type: 'web_search_result', url: 'https://example.com', title: 'Limes', encrypted_content: 'Eq0K' };
  const found = { type: 'web_search_tool_result', tool_use_id: 's', content: [hit] };
  const result = '[{"type":"web_search_result","url":"https://example.com","title":"Limes"}]';

  it('shows a hosted search as a call and its result, less what is encrypted', () => {
    const { added, fixes } = decode([
      assistant(text('Looking.'), use('s', 'web_search', 'server_tool_use'), found, text('Green.')),
      user('Thanks.'),
    ]);
    expect(added).toEqual([
      { role: 'assistant', content: 'Looking.', tool_calls: [called('hosted_1', 'web_search')] },
      { role: 'tool', tool_call_id: 'hosted_1', content: result },
      { role: 'assistant', content: 'Green.' },
      user('Thanks.'),
    ]);
    expect(fixes).toEqual(['hosted_call_in_history', 'history_left_out']);
  });

  it("never parts the client's own call from its result", () => {
    const { added } = decode([
      assistant(use('a', 'weather'), use('s', 'web_search', 'server_tool_use'), found, text('Wait.')),
      user([{ type: 'tool_result', tool_use_id: 'a', content: 'Sun.' }]),
    ]);
    expect(added).toEqual([
      { role: 'assistant', content: 'Wait.', tool_calls: [called('a', 'weather')] },
      { role: 'tool', tool_call_id: 'a', content: 'Sun.' },
      { role: 'assistant', content: '', tool_calls: [called('hosted_1', 'web_search')] },
      { role: 'tool', tool_call_id: 'hosted_1', content: result },
    ]);
  });

  it("reads an MCP tool's text", () => {
    const answer = { type: 'mcp_tool_result', tool_use_id: 'm', content: [text('Green.')] };
    const { added, fixes } = decode([assistant(use('m', 'lookup', 'mcp_tool_use'), answer)]);
    expect([added[1].content, fixes]).toEqual(['Green.', ['hosted_call_in_history']]);
  });

  it.each([
    use('s', 'web_search', 'server_tool_use'),
    { type: 'fallback', from: { model: 'a' }, to: { model: 'b' } },
    { type: 'mcp_tool_listing', mcp_server_name: 'files', tools: [] },
    { type: 'compaction', content: null },
  ])('leaves out and counts a lone $type', (block) => {
    expect(decode([assistant(text('Hello.'), block), user([{ ...text('Go on.') }])])).toMatchObject({
      added: [{ role: 'assistant', content: 'Hello.' }, user('Go on.')],
      fixes: ['history_left_out'],
    });
  });

  it('puts a summary in the place of the turns before it', () => {
    const turns = [assistant({ type: 'compaction', content: 'We spoke of limes.' }, text('So.')), user('Go on.')];
    expect(decode(turns, { system: 'Be brief.' }).body.messages).toEqual([
      system('Be brief.'),
      user(expect.stringContaining('We spoke of limes.')),
      { role: 'assistant', content: 'So.' },
      user('Go on.'),
    ]);
  });

  it.each([
    [{ type: 'document', title: 'Limes', source: { type: 'content', content: [text('Green.')] } }, 'Limes\nGreen.'],
    [{ type: 'search_result', title: 'Limes', source: 'notes', content: [text('Green.')] }, 'Limes\nnotes\nGreen.'],
  ])('reads %j, said or as a result', (block, content) => {
    const { added } = decode([user([{ type: 'tool_result', tool_use_id: 'a', content: [block] }, block])]);
    expect(added).toMatchObject([{ role: 'tool', content }, user(content)]);
  });

  it("refuses a user's block in an assistant's turn", () => {
    expect(() => decode([assistant({ type: 'tool_result', tool_use_id: 'a' })])).toThrow(
      /content\[0].type.*user's turn/,
    );
  });
});

describe('the tools that the model is shown', () => {
  const tools = [tool('find'), tool('list', true), tool('delete', true)];
  const change = (type: string, name: string) => ({ type, tool: { type: 'tool_reference', name } });

  it('include a deferred one once a search has named it', () => {
    const reference = { type: 'tool_reference', tool_name: 'list' };
    const turns = [
      assistant(use('a', 'find')),
      user([{ type: 'tool_result', tool_use_id: 'a', content: [reference] }]),
    ];

    expect(decode([], { tools })).toMatchObject({ shown: ['find'], fixes: ['deferred_tools'] });
    expect(decode(turns, { tools })).toMatchObject({
      shown: ['find', 'list'],
      added: [{}, { content: 'The tool list can now be called.' }],
    });
  });

  it('include one that is chosen, and all if only a hosted search could find them', () => {
    expect(decode([], { tools, tool_choice: { type: 'tool', name: 'delete' } }).shown).toEqual(['find', 'delete']);
    const search = { type: 'tool_search_tool_regex_20251119', name: 'tool_search_tool_regex' };
    expect(decode([], { tools: [...tools, search] }).shown).toEqual(['find', 'list', 'delete']);
  });

  it('follow additions and removals, which add no message', () => {
    const inline = { type: 'tool_addition', tool: { type: 'tool_definition', definition: tool('new') } };
    const turns = [system([change('tool_addition', 'list'), change('tool_removal', 'find'), inline])];
    expect(decode(turns, { tools })).toMatchObject({ shown: ['list', 'new'], added: [] });
  });

  it('do not regain one that was removed when the model calls it all the same', () => {
    const turns = [system([change('tool_removal', 'find')]), assistant(use('a', 'find'), use('b', 'list'))];
    expect(decode(turns, { tools }).shown).toEqual(['list']);
  });

  it.each([
    ['advisor_20260301', 'advisor'],
    ['browser_toolset_20260801', 'browser'],
    ['teleport_20310101', 'unknown'],
  ])('leave out the hosted %s', (type, name) => {
    expect(decode([], { tools: [{ type, name: 'x' }] }).findings).toEqual([
      { kind: 'tool_unsupported', action: 'flagged', function: name },
    ]);
  });
});

it('a system message sets the effort, and can be for one turn only', () => {
  const once = { clear_at: 'next_user_message' };
  const turns = [
    system('Old.', once),
    user('Again.'),
    system('New.', once),
    system(null, { output_config: { effort: 'low' } }),
  ];
  expect(decode(turns, { output_config: { effort: 'high' } })).toMatchObject({
    added: [user('Again.'), system('New.')],
    body: { reasoning_effort: 'low' },
  });
});

describe('Claude Code', () => {
  it.each([[[text(BILLING), text('Be brief.')]], [`${BILLING}\nBe brief.`]])(
    'has its billing line left out of %j',
    (given) => {
      const { body, fixes } = decode([], { system: given });
      expect([body.messages[0], fixes]).toEqual([system('Be brief.'), ['billing_line']]);
    },
  );

  it("is refused a web search, where it would take the model's words for results", () => {
    expect(() => decode([], { system: BILLING, tools: [SEARCH] })).toThrow(/deny the WebSearch tool/);
    expect(decode([], { tools: [SEARCH] }).findings).toMatchObject([{ function: 'web_search' }]);
  });
});

describe('a file that another provider holds', () => {
  const shown = user([{ type: 'image', source: { type: 'file', file_id: 'f' } }]);

  it('becomes a note once its turn has been answered', () => {
    const { body, fixes } = messagesApi.decode(
      { model: 'm', max_tokens: 50, messages: [shown, assistant(text('A lime.')), user('Go on.')] },
      { requestId: '0'.repeat(32), callerId: 'ada' },
    );
    expect(body.messages[0]).toEqual(user(expect.stringContaining('can no longer be shown')));
    expect([...fixes]).toContain('history_left_out');
  });

  it('so does one inside a document', () => {
    const block = { type: 'document', source: { type: 'content', content: shown.content } };
    const messages = [user([block]), assistant(text('A lime.')), user('Go on.')];
    const { body } = messagesApi.decode({ model: 'm', max_tokens: 50, messages }, { requestId: '0', callerId: 'ada' });
    expect(JSON.stringify(body.messages[0])).toContain('can no longer be shown');
    expect(() => decode([user([block])])).toThrow(/type/);
  });

  it('is refused in the turn that is to be answered, though the answer has been begun', () => {
    expect(() => decode([shown, assistant(text('It is'))])).toThrow(/source/);
  });
});
