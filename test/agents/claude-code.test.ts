// What only Claude Code does.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Body, Reply } from '#simulator';
import { ClaudeCode } from './claude-code.js';
import { stage } from './stage.js';

const TASK = 'Look it up.';
const DONE: Reply = { reasoning: 'Enough.', content: 'That is all.' };
const FINISHED = { status: 0, answers: [DONE.content] };

const calling = (name: string, given: Record<string, unknown>): Reply => ({
  reasoning: 'Next.',
  calls: [{ name, arguments: given }],
});
const toolsOf = ({ tools = [] }: Body) => tools.map((tool) => tool.function?.name);
const resultIn = ({ messages = [] }: Body) => messages.findLast(({ role }) => role === 'tool')?.content;

describe('Claude Code', () => {
  test('finds a deferred tool and calls it, with no billing line in the prompt', async () => {
    const { gateway, play, turns } = await stage();
    play(calling('ToolSearch', { query: 'select:CronList' }), calling('CronList', {}), DONE);

    expect(await new ClaudeCode(gateway.origin).do(TASK)).toMatchObject(FINISHED);
    expect(toolsOf(turns[1]).filter((name) => !toolsOf(turns[0]).includes(name))).toEqual(['CronList']);
    expect(resultIn(turns[2])).toMatch(/jobs/i);
    expect(JSON.stringify(turns)).not.toMatch(/billing-header|DeferredToolPlaceholder/);
  });

  test.each(['haiku', 'sonnet', 'opus', 'fable'])('asks for the served model in place of %s', async (model) => {
    const { gateway, play } = await stage();
    play(DONE);

    expect(await new ClaudeCode(gateway.origin).do(TASK, '--model', model)).toMatchObject(FINISHED);
  });

  test('needs no model names where an alias takes its own, and has its token limit lowered', async () => {
    const { gateway, play } = await stage({ aliases: ['claude-*'], max_output_tokens: undefined });
    const agent = new ClaudeCode(gateway.origin, ({ env }) => ({
      env: { ANTHROPIC_BASE_URL: env.ANTHROPIC_BASE_URL },
    }));
    play(DONE);

    expect(await agent.do(TASK)).toMatchObject(FINISHED);
    expect(await gateway.metric('telltale_request_fixes_total', { rule: 'token_limit' })).toBe(1);
  });

  test('compacts and goes on when the server says that the prompt is too long', async () => {
    const { gateway, play, summaries } = await stage();
    const agent = new ClaudeCode(gateway.origin);
    const step = { reasoning: 'Next.', calls: [agent.shell('echo one')] };
    play(step, step, { error: { status: 400, message: 'The prompt is too long.' } }, DONE);

    expect(await agent.do(TASK)).toMatchObject(FINISHED);
    expect(summaries).toHaveLength(1);
  });

  test('has no web search, and gets an error if it is given one', async () => {
    const [denied, allowed] = await Promise.all([stage(), stage()]);
    const find = calling('ToolSearch', { query: 'select:WebSearch' });
    denied.play(find, DONE);
    allowed.play(find, calling('WebSearch', { query: 'limes' }), DONE);

    await new ClaudeCode(denied.gateway.origin).do(TASK);
    await new ClaudeCode(allowed.gateway.origin, ({ env }) => ({ env })).do(TASK);

    expect(toolsOf(denied.turns[1])).not.toContain('WebSearch');
    expect(resultIn(allowed.turns[2])).toContain('no backend here can search the web');
  });

  test.each([
    ['paper.pdf', '%PDF-1.4\n%%EOF\n'],
    ['dot.gif', 'GIF89a'],
  ])('does not send %s to a model that reads only text', async (name, content) => {
    const { gateway, play, turns } = await stage();
    const agent = new ClaudeCode(gateway.origin);
    const file_path = join(agent.workspace, name);
    writeFileSync(file_path, content);
    play(calling('Read', { file_path }), DONE);

    expect(await agent.do(TASK)).toMatchObject(FINISHED);
    expect(resultIn(turns[1])).toMatch(/denied/);
  });
});
