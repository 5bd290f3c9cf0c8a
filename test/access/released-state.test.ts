// The fixture is all that Telltale 0.1.0 left in Redis after it had made a key and served four requests. Never edit it.
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { ask, askInTurn, gist } from '../support/ask.js';
import { deploy, gatewayFor } from '../support/gateway.js';
import { RedisServer } from '../support/redis.js';
import { call, TEN_TOKENS } from '../support/replicas.js';
import { MASTER } from '../support/samples.js';

const COMMANDS = readFileSync(new URL('fixtures/redis-0.1.0.jsonl', import.meta.url), 'utf8');
const KEY = 'sk-made-by-the-first-release';

it('goes on from the keys, spend and responses of 0.1.0', async () => {
  const redis = await RedisServer.start();
  onTestFinished(() => redis.stop());
  for (const line of COMMANDS.trim().split('\n')) await redis.command(...(JSON.parse(line) as [string]));
  const server = await deploy('a', TEN_TOKENS);
  const auth = { master_key: MASTER, keys: [{ name: 'ci', key: 'sk-ci', token_budget: 20 }] };
  const gateway = await gatewayFor([server.deployment], {}, { redis: { url: redis.url }, auth });

  expect((await call(gateway, '/key/list?team_id=search&return_full_object=true')).body.keys).toMatchObject([
    {
      key_alias: 'app',
      metadata: { owner: 'ada' },
      spend: 0.03,
      tokens_used: 30,
      usage: [{ model: 'm', requests: 3 }],
    },
  ]);
  expect(await askInTurn(gateway, 2, { key: 'sk-ci' })).toEqual(['Oslo.', 'budget_exceeded']);

  const [previous_response_id] = /resp_\w+/.exec(COMMANDS)!;
  await call(gateway, '/v1/responses', { model: 'm', input: 'And Peru?', previous_response_id }, KEY);
  expect(server.requests.at(-1).body.messages).toMatchObject([
    { role: 'user' },
    { content: 'Oslo.' },
    { content: 'And Peru?' },
  ]);

  const { key } = (await call(gateway, '/key/regenerate', { key: KEY })).body;
  expect(await askInTurn(gateway, 2, { key })).toEqual(['Oslo.', 'budget_exceeded']);
  expect(gist(await ask(gateway, { key: KEY }))).toBe('invalid_api_key');
});
