import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { program } from '../../scripts/programs.mjs';
import { chat } from '../support/ask.js';
import { backend } from '../support/gateway.js';
import { GatewayProcess, writeConfig } from '../support/process.js';
import { MASTER, messages } from '../support/samples.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const soon = { timeout: 30_000 };

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: program('chromium') });
}, 600_000);
afterAll(() => browser.close());

async function open(settings = {}, path = '/ui') {
  const simulator = await backend({ server: 'vllm' });
  simulator.models['qwen3-garbled'] = { calls: [{ name: MARKUP, arguments: '{"private": text' }] };
  const deployments = [{ name: 'gpu-1', adapter: 'vllm', url: simulator.url }];
  const models = ['qwen3-empty-once', 'qwen3-garbled'].map((name) => ({ name, deployments }));
  const gateway = await GatewayProcess.serve(['--config', writeConfig({ models, ...settings })]);
  const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
  onTestFinished(() => page.close());
  const origins = new Set<string>();
  page.on('request', (request) => origins.add(new URL(request.url()).origin));
  await page.goto(gateway.origin + path);
  return { gateway, page, origins, textOf: (selector: string) => () => page.innerText(selector) };
}

test('the page follows findings live, shows names as text, and says when the gateway is gone', async () => {
  const { gateway, page, origins, textOf } = await open({}, '/ui/');
  await expect.poll(textOf('#deployments'), soon).toMatch(/qwen3-empty-once\s+gpu-1\s+serving/);
  expect(await page.innerText('#replica')).toContain('One replica');

  await chat(gateway.openai(), { model: 'qwen3-empty-once' });
  const tools = [{ type: 'function', function: { name: MARKUP } }];
  const failed = await gateway.post('/v1/chat/completions', { model: 'qwen3-garbled', messages, tools });

  await expect.poll(textOf('#requests'), soon).toBe('2');
  expect(await page.locator('dd').allInnerTexts()).toEqual(['2', '3', '1', '2', '0']);
  expect(await page.locator('#bars .retried').count()).toBeGreaterThan(0);
  const findings = await page.innerText('#findings');
  for (const shown of ['empty_reply', 'chat template', MARKUP, failed.headers.get('x-request-id')])
    expect(findings).toContain(shown);
  expect(await page.content()).not.toMatch(/<img|private|Norway/);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  expect([...origins]).toEqual([gateway.origin]);

  gateway.child.kill();
  await expect.poll(textOf('#live'), soon).toContain('does not answer');
});

test('with auth on, it shows nothing to any key but the master key', async () => {
  const other = 'sk-other-0123456789abcdef';
  const { page, textOf } = await open({ auth: { master_key: MASTER, keys: [{ name: 'other', key: other }] } });
  const enter = async (key: string) => {
    await page.getByLabel('Master key').fill(key);
    await page.keyboard.press('Enter');
  };

  await enter(other);
  await page.getByRole('alert').waitFor();
  expect(await page.content()).not.toContain('gpu-1');

  await enter(` ${MASTER} `);
  await expect.poll(textOf('#deployments'), soon).toContain('gpu-1');
  expect(page.url()).not.toContain(MASTER);
});
