import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALERTS } from '../../monitoring/alerts.js';
import { buildDashboard } from '../../monitoring/dashboard.js';
import { setUp } from '../support/gateway.js';

const ROUTES = { '': '/ui/state', requests: '/requests', usage: '/ui/usage' };

test("each alert's runbook entry and each panel leads to a view of the page, with filters that it takes", async () => {
  const entries = readFileSync('docs/runbook.md', 'utf8').split('\n## ');
  const ofAlerts = ALERTS.map(({ name }) => /\/ui#\/([^)]*)\)/.exec(entries.find((one) => one.startsWith(name)))?.[1]);
  const { links, panels } = buildDashboard();
  const ofPanels = [links, ...panels.filter(({ type }) => type !== 'row').map((panel) => panel.links)].map(
    ([{ url }]) => /^\$\{page:raw\}#\/(.*?)(?:[?&]\$\{model:queryparam\})?$/.exec(url)?.[1],
  );
  expect([...ofAlerts, ...ofPanels]).not.toContain(undefined);

  const { gateway } = await setUp();
  for (const link of new Set([...ofAlerts, ...ofPanels])) {
    const [view, query = ''] = link.split('?');
    const response = await fetch(`${gateway.origin}${ROUTES[view]}?${query}`);
    expect(response.status, `${link} ${await response.text()}`).toBe(200);
  }
});
