import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { bearer } from '../support/ask.js';
import { enterKey, soon, useBrowser } from '../support/browser.js';
import { movableClock } from '../support/clock.js';
import { backend, deploy } from '../support/gateway.js';
import { startIssuer } from '../support/issuer.js';
import { GatewayProcess, writeConfig } from '../support/process.js';
import { RedisServer } from '../support/redis.js';
import { call } from '../support/replicas.js';
import { MASTER, messages } from '../support/samples.js';

const DAY = 86_400_000;
const openTab = useBrowser();

async function start(settings = {}, env?: Record<string, string>) {
  const once = { retries: 0, recovery: { attempts: 0 }, health: { failures: 0 }, capture: true };
  const price = { input: 0, output: 1 };
  const { url } = await backend({ server: 'vllm' });
  const models = [
    { name: 'empty', ...once, deployments: [(await deploy('a', {})).deployment] },
    { name: 'errors', ...once, deployments: [(await deploy('b', { error: { status: 500 } })).deployment] },
    { name: 'qwen3', ...once, price, deployments: [{ adapter: 'vllm', url, model: 'qwen3-doubled-closer' }] },
  ];
  const config = writeConfig({ auth: { master_key: MASTER }, models, ...settings });
  const gateway = await GatewayProcess.serve(['--config', config], env);
  const send = async (model: string, headers = {}, fields = {}) => {
    const init = { headers: { ...bearer(MASTER), ...headers } };
    const response = await gateway.post('/v1/chat/completions', { model, messages, ...fields }, init);
    await response.text();
    return response.headers.get('x-request-id');
  };
  const open = async (place: string, key = MASTER) => {
    const tab = await openTab(`${gateway.origin}/ui#/${place}`);
    await enterKey(tab.page, key);
    return { ...tab, ids: () => tab.page.locator('#records a').allInnerTexts() };
  };
  return { gateway, send, open };
}

async function withRedis(settings = {}, env?: Record<string, string>) {
  const redis = await RedisServer.start();
  onTestFinished(() => redis.stop());
  return { redis, ...(await start({ redis: { url: redis.url }, ...settings }, env)) };
}

test('the list has a week of failures across midnight, says so, and a link keeps its window', async () => {
  const clock = movableClock();
  const { gateway, send, open } = await withRedis({}, clock.env);
  const midnight = (Math.floor(Date.now() / DAY) + 9) * DAY;
  const sent = [];
  for (const offset of [-8 * DAY, -3 * DAY, -300_000, 300_000]) {
    clock.set(midnight + offset);
    sent.push(await send('empty'));
    // A record is dated just after its reply has ended, so the clock must not move before it exists.
    await expect.poll(async () => (await call(gateway, `/requests/${sent.at(-1)}`)).status, soon).toBe(200);
  }
  const [, old, yesterday, today] = sent;
  const { page, ids, textOf } = await open('requests');
  await expect.poll(ids, soon).toEqual([today, yesterday, old]);
  const dayOf = (time: number) =>
    new Date(time).toLocaleDateString('en-US', { month: 'short', day: 'numeric', timeZone: 'UTC' });
  expect(await textOf('#reach')()).toMatch(
    new RegExp(
      `^Records reach back to ${dayOf(midnight - 7 * DAY)}, 01:0.* GMT\\+1, for clean requests to ${dayOf(midnight - DAY)}`,
    ),
  );

  // The browser is one hour ahead of UTC.
  const local = (time: number) => new Date(time + 3_600_000).toISOString().slice(0, 16);
  await page.getByLabel('From').fill(local(midnight - DAY));
  await expect.poll(ids, soon).toEqual([today, yesterday]);
  await page.getByLabel('To', { exact: true }).fill(local(midnight));
  await expect.poll(ids, soon).toEqual([yesterday]);
  await page.goBack();
  await expect.poll(ids, soon).toEqual([today, yesterday]);
  expect(await page.getByLabel('To', { exact: true }).inputValue()).toBe('');

  const lastHour = await open('requests?range=1h');
  await expect.poll(lastHour.ids, soon).toEqual([today, yesterday]);
  clock.set(midnight + DAY);
  await send('empty');
  await expect.poll((await open(lastHour.page.url().split('#/')[1])).ids, soon).toEqual([today, yesterday]);
});

test('rows stay still under the pointer, a click after typing opens one, and Back returns to it', async () => {
  const { send, open } = await start();
  for (let sent = 0; sent < 30; sent++) await send('empty');
  const { page, ids, textOf } = await open('requests');
  await page.locator('#records a').first().hover();
  const before = await ids();
  const failed = await send('errors');
  await expect.poll(textOf('#live'), soon).toMatch(/^paused, as of \w+ \d+/);
  expect(await ids()).toEqual(before);
  await page.mouse.move(0, 0);
  await expect.poll(ids, soon).toEqual([failed, ...before]);

  await page.getByLabel('Search', { exact: true }).fill('500');
  await expect.poll(ids, soon).toEqual([failed]);
  await page.getByLabel('Search', { exact: true }).fill('empty');
  await expect.poll(ids, soon).toEqual(before);
  await page.getByLabel('Search', { exact: true }).pressSequentially('_reply');
  await page.getByRole('link', { name: before[29] }).click({ delay: 400 });
  await expect.poll(textOf('main'), soon).toContain(`Request ${before[29]}`);
  expect(await page.innerText('#live')).toMatch(/^as of/);
  expect(await page.innerText('#attempts')).toContain('discarded');

  await page.goBack();
  await expect.poll(() => page.evaluate('document.activeElement.textContent'), soon).toBe(before[29]);
  expect(await page.evaluate('scrollY')).toBeGreaterThan(0);
});

test("a client's id that was used twice lists both requests, and a capture shows each choice", async () => {
  const { send, open } = await start();
  const first = await send('qwen3', { 'x-request-id': 'job-1' }, { n: 2, stream: true });
  const second = await send('empty', { 'x-request-id': 'job-1' });
  const { page, ids, textOf } = await open('requests/job-1');
  await expect.poll(ids, soon).toEqual([second, first]);
  await page.getByRole('link', { name: first }).click();
  for (const side of ['#sent', '#got'])
    await expect.poll(textOf(side), soon).toMatch(/Choice 1.*Oslo\.\s+finish\s+stop\s+Choice 2.*Oslo\.\s+finish/s);
});

test('a capture outlives its record, names its unmasked file, and is not called missing while Redis hangs', async () => {
  const { gateway, redis, send, open } = await withRedis({ records: { max_per_outcome: 1 } });
  const [older, newer] = [await send('empty'), await send('empty')];
  const { page, textOf } = await open(`requests/${older}`);
  await expect.poll(textOf('main'), soon).toMatch(/record is no longer kept.*What the server sent/s);
  const [file] = await Promise.all([page.waitForEvent('download'), page.getByText('Download the unmasked').click()]);
  expect(file.suggestedFilename()).toBe(`${older}.unmasked.json`);
  expect(readFileSync(await file.path(), 'utf8')).toContain('Norway');

  redis.freeze();
  onTestFinished(() => redis.thaw());
  await expect.poll(() => gateway.metric('telltale_redis_up'), soon).toBe(0);
  await page.goto(page.url().replace(older, newer));
  await expect.poll(textOf('main'), soon).toContain('Redis, which holds the captures, is unavailable');
});

test('usage refreshes and names teams and users, the audit log lists changes, and a personal key sees only its own', async () => {
  const { gateway, send, open } = await start();
  const { team_id } = (await call(gateway, '/team/new', { team_alias: 'Search' })).body;
  const { key } = (await call(gateway, '/key/generate', { key_alias: '<b>ann</b>', team_id })).body;
  await send('empty');
  const { page, textOf, ids } = await open('usage');
  await expect.poll(textOf('#usage'), soon).toContain('Total');
  const own = await send('qwen3', bearer(key), { user: 'ann@example.com' });
  await expect.poll(textOf('#usage tbody'), soon).toMatch(/Search\s+<b>ann<\/b>\s+1\s+0\s+\d+\s+\d+\s+0\.0000\d+/);
  await page.locator('[name=group_by]').selectOption('user');
  await expect.poll(textOf('#usage tbody'), soon).toMatch(/ann@example.com\s+1\s/);
  await page.getByRole('link', { name: 'Audit log' }).click();
  await expect.poll(textOf('#audit'), soon).toMatch(/master\s+key\.create\s+<b>ann<\/b>.*team\.create/s);

  await page.getByRole('link', { name: 'Overview' }).click();
  await page.getByRole('button', { name: 'Sign out' }).click();
  expect(await page.evaluate('sessionStorage.length')).toBe(0);
  await enterKey(page, key);
  await expect.poll(ids, soon).toEqual([own]);
  expect(await page.locator('nav a').allInnerTexts()).toEqual(['Requests', 'Usage']);
  await page.getByRole('link', { name: own }).click();
  await expect.poll(textOf('#facts'), soon).toContain('Search');
  expect(await page.content()).not.toContain('Norway');
  await page.getByRole('link', { name: 'Usage' }).click();
  await expect.poll(textOf('#usage tfoot'), soon).toMatch(/^Total\s+1\s/);
});

test("a single sign-on token opens the page: a member sees their own requests, and an admin sees everyone's", async () => {
  const issuer = await startIssuer();
  const jwt = { ...issuer.settings, admin_groups: ['platform'] };
  const { send, open } = await start({ auth: { master_key: MASTER, jwt, teams: [{ name: 'search' }] } });
  const [ann, bob] = [await issuer.token('ann', ['search']), await issuer.token('bob', ['search'])];
  const [anns, bobs] = [await send('empty', bearer(ann)), await send('empty', bearer(bob))];
  await expect.poll((await open('requests', ann)).ids, soon).toEqual([anns]);
  await expect.poll((await open('requests', await issuer.token('eve', ['platform']))).ids, soon).toEqual([bobs, anns]);
});
