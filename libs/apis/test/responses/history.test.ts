import { describe, expect, it } from 'vitest';
import { responses } from './support.js';

const user = (content: string) => ({ role: 'user', content });
const tool = (name: string) => ({ type: 'function', name });
const { decode } = await responses();

async function read(items: object[], more = {}) {
  const { body, fixes = [] } = await decode({ input: [user('Hi.'), ...items, user('Go on.')], ...more });
  return {
    body,
    added: body.messages.slice(1, -1),
    shown: body.tools?.map((one) => one.function.name),
    fixes: [...fixes],
  };
}

describe("another provider's history", () => {
  const NOT_KEPT = '(The result was not kept.)';

  it.each<[string, object[], object, string]>([
    [
      'web_search',
      [{ type: 'web_search_call', id: 'ws_1', action: { query: 'limes' } }],
      { action: { query: 'limes' } },
      NOT_KEPT,
    ],
    [
      'file_search',
      [{ type: 'file_search_call', queries: ['a'], results: [{ text: 'Green.' }] }],
      { queries: ['a'] },
      '[{"text":"Green."}]',
    ],
    ['lookup', [{ type: 'mcp_call', name: 'lookup', arguments: '{"a":1}', output: 'Green.' }], { a: 1 }, 'Green.'],
    [
      'image_generation',
      [{ type: 'image_generation_call', result: 'AAAA', revised_prompt: 'A lime' }],
      { revised_prompt: 'A lime' },
      NOT_KEPT,
    ],
    [
      'local_shell',
      [
        { type: 'local_shell_call', call_id: 'c', action: { command: ['ls'] } },
        { type: 'local_shell_call_output', id: 'c', output: 'a.txt' },
      ],
      { action: { command: ['ls'] } },
      'a.txt',
    ],
    [
      'local_shell',
      [
        { type: 'local_shell_call', call_id: 'c', action: { command: ['pwd'] } },
        { type: 'function_call_output', call_id: 'c', output: '/src' },
      ],
      { action: { command: ['pwd'] } },
      '/src',
    ],
    ['notes_find', [{ type: 'mcp_call', name: 'notes.find', arguments: '{}', output: 'Green.' }], {}, 'Green.'],
    ['acme_search', [{ type: 'acme:search_call' }], {}, NOT_KEPT],
    ['apply_patch', [{ type: 'apply_patch_call_output', status: 'failed', output: null }], {}, '{"status":"failed"}'],
    [
      'computer',
      [
        {
          type: 'computer_call_output',
          call_id: 'c',
          output: { type: 'computer_screenshot', image_url: 'data:image/png;base64,AAAA' },
        },
      ],
      {},
      '{"type":"computer_screenshot"}',
    ],
  ])('shows the work of %s as a call and its result', async (name, items, input, content) => {
    const call = { id: 'hosted_1', type: 'function', function: { name, arguments: JSON.stringify(input) } };
    const { added, fixes } = await read(items);
    expect(added).toEqual([
      { role: 'assistant', content: '', tool_calls: [call] },
      { role: 'tool', tool_call_id: call.id, content },
    ]);
    expect(fixes).toContain('hosted_call_in_history');
  });

  it('offers the tools that a search found', async () => {
    const { shown, added } = await read([
      { type: 'tool_search_call', call_id: 'c', execution: 'client', arguments: { query: 'cron' } },
      { type: 'tool_search_output', call_id: 'c', execution: 'client', tools: [tool('cron')] },
    ]);
    expect(shown).toEqual(['cron']);
    expect(added).toMatchObject([{ tool_calls: [{ function: { name: 'tool_search' } }] }, { role: 'tool' }]);
  });

  it.each([
    { type: 'mcp_list_tools', server_label: 'files', tools: [] },
    { type: 'reasoning_deadline', id: 'rd_1', deadline: '2027-01-01T00:00:00Z' },
    { type: 'acme:trace' },
    { type: 'acme:note', content: [] },
    { type: 'shell_call', call_id: 'c', action: {} },
  ])('leaves out and counts a lone $type', async (item) => {
    expect(await read([item])).toMatchObject({ added: [], fixes: expect.arrayContaining(['history_left_out']) });
  });

  it("reads another agent's message, less what is encrypted", async () => {
    const content = [
      { type: 'input_text', text: 'Found it.' },
      { type: 'encrypted_content', encrypted_content: 'gAAAA' },
    ];
    const { body, fixes } = await read([{ type: 'agent_message', author: 'a', recipient: 'b', content }]);
    expect(body.messages).toContainEqual(user('Found it.'));
    expect(fixes).toContain('history_left_out');
  });

  const call = (call_id: string) => ({ type: 'function_call', call_id, name: 'f', arguments: '{}' });
  const output = (call_id: string, parts: unknown = 'Green.') => ({
    type: 'function_call_output',
    call_id,
    output: parts,
  });

  it("reads a function's result, less what is encrypted", async () => {
    const parts = [
      { type: 'encrypted_content', encrypted_content: 'gAAAA' },
      { type: 'input_text', text: 'Green.' },
    ];
    expect(await read([call('a'), output('a', parts)])).toMatchObject({
      added: [{ role: 'assistant' }, { role: 'tool', content: 'Green.' }],
      fixes: expect.arrayContaining(['history_left_out']),
    });
  });

  const note = { role: 'developer', content: 'Approved.' };
  const answer = { role: 'assistant', content: 'Done.' };

  it.each([
    [
      [call('a'), call('b'), note, output('a'), user('Quick.'), output('b'), answer],
      'tool tool developer user assistant',
    ],
    [[call('a'), user('Stop.'), answer, note], 'user assistant developer'],
  ])('puts what is said during calls after their results, if they have any: %#', async (items, roles) => {
    expect((await read(items)).added.map(({ role }) => role).join(' ')).toBe(`assistant ${roles}`);
  });

  it('tells the model of a file that it cannot be shown, once that turn has been answered', async () => {
    const shown = { role: 'user', content: [{ type: 'input_image', file_id: 'f' }] };
    expect(await read([shown, { role: 'assistant', content: 'A lime.' }])).toMatchObject({
      added: [user(expect.stringContaining('can no longer be shown')), { role: 'assistant' }],
      fixes: expect.arrayContaining(['history_left_out']),
    });
    await expect(read([shown])).rejects.toMatchObject({ status: 400, param: 'input[1].content[0].file_id' });
  });

  it.each([
    [{ type: 'summary_text', text: 'A lime.' }, 'A lime.'],
    [{ type: 'reasoning_text', text: 'A lime.' }, 'A lime.'],
    [{ type: 'computer_screenshot', image_url: 'data:,' }, expect.stringContaining('can no longer be shown')],
  ])('takes %j in an earlier turn, and refuses it in the new one', async (part, content) => {
    const { added } = await read([{ role: 'assistant', content: [part] }]);
    expect(added).toMatchObject([{ role: 'assistant', content }]);
    await expect(read([user([part])])).rejects.toMatchObject({ status: 400, param: 'input[1].content[0].type' });
  });

  it("refuses chat's form of an image in any turn, since that is a mistake and would be lost", async () => {
    const turns = [user([{ type: 'image_url', image_url: { url: 'data:,' } }]), { role: 'assistant', content: 'Hm.' }];
    await expect(read(turns)).rejects.toMatchObject({ status: 400, param: 'input[1].content[0].type' });
  });

  it('tells the model of a summary that it cannot be shown', async () => {
    expect(await read([{ type: 'compaction', encrypted_content: 'gAAAA' }])).toMatchObject({
      added: [user(expect.stringContaining('cannot be read'))],
      fixes: expect.arrayContaining(['history_left_out']),
    });
  });

  it.each([{ type: 'mesage', id: 'msg_1', ...user('Hi.') }, { type: 'compaction_trigger' }])(
    'refuses a last $type',
    async (item) => {
      await expect(decode({ input: [item] })).rejects.toMatchObject({ status: 400, param: 'input[0].type' });
    },
  );
});

describe('a configuration update', () => {
  const update = (settings: object) => ({ type: 'configuration_update', ...settings });
  const tools = [tool('a'), { type: 'namespace', name: 'n', tools: [tool('b'), tool('c')] }];
  const group = { type: 'namespace', name: 'n' };

  it('holds until a later one changes the same setting', async () => {
    const format = { type: 'json_object' };
    const items = [
      update({ reasoning: { effort: 'medium' }, text: { format } }),
      update({ reasoning: { effort: 'low' } }),
    ];
    expect((await read(items, { reasoning: { effort: 'high' } })).body).toMatchObject({
      reasoning_effort: 'low',
      response_format: format,
    });
  });

  it.each([
    [[{ add: [{ definition: tool('d') }], remove: [tool('a'), { type: 'web_search' }] }], ['n__b', 'n__c', 'd']],
    [
      [{ remove: [group] }, { add: [{ reference: { ...tool('c'), namespace: 'n' } }] }],
      ['a', 'n__c'],
    ],
    [[{ replace: [{ reference: group }] }], ['n__b', 'n__c']],
  ])('changes the tools by %j', async (changes, shown) => {
    const items = changes.map((change) => update({ tools: change }));
    expect((await read(items, { tools })).shown).toEqual(shown);
  });
});
