// The chart's files that are made from code. `npm run generate` writes them again.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { modelsFor } from '../../apps/cli/src/demo/simulated.js';
import { DEMO_REQUESTS } from '../../apps/cli/src/demo/requests.js';
import { ruleFile } from '../../monitoring/alerts.js';
import { buildDashboard } from '../../monitoring/dashboard.js';
import { expectCurrent } from '../support/generated.js';

const read = (file) => parse(readFileSync(file, 'utf8'));
const madeFrom = (source) => `# Made from ${source} by \`npm run generate\`.\n`;

function valuesSchema() {
  const { $schema: _, definitions, ...config } = read('config/schema.json');
  const schema = read('helm/telltale/values.schema.json');
  return JSON.stringify({ ...schema, properties: { ...schema.properties, config }, definitions });
}

function demoConfig() {
  const settings = {
    auth: { master_key: '${TELLTALE_MASTER_KEY}' },
    redis: { url: '${REDIS_URL}' },
    models: modelsFor(DEMO_REQUESTS, '${SIMULATOR_URL}'),
  };
  return `${madeFrom('apps/cli/src/demo/requests.ts')}# Compose serves all of it, and the chart takes the models.\n${stringify(settings)}`;
}

it.each([
  ['files/dashboard.json', () => JSON.stringify(buildDashboard())],
  ['files/alerts.yaml', () => madeFrom('monitoring/alerts.ts') + ruleFile()],
  ['files/demo/config.yaml', demoConfig],
  ['values.schema.json', valuesSchema],
])('the chart’s %s is current; if not, `npm run generate`', async (name, make) => {
  await expectCurrent(`helm/telltale/${name}`, make());
});

it('the chart has the version of the package', () => {
  const { version } = read('package.json');
  expect(read('helm/telltale/Chart.yaml')).toMatchObject({ version, appVersion: version });
});
