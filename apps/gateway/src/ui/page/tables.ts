import { clock, element, fill } from './dom.js';
import type { DeploymentRow, FindingRow, Snapshot } from './snapshot.js';

export function showTables({ deployments, findings }: Snapshot): void {
  fill('deployments', ...deployments.map(deploymentRow));
  fill('findings', ...findings.map(findingRow));
}

function deploymentRow(row: DeploymentRow): HTMLElement {
  const cells = [row.model, row.name, row.adapter, health(row), String(row.inFlight)];
  return element('tr', '', ...cells.map((cell) => element('td', '', cell)));
}

function health({ endpoints, resting }: DeploymentRow): HTMLElement {
  if (endpoints === 0) return element('span', 'dot failed', 'no address');
  if (resting === 0) return element('span', 'dot repaired', endpoints > 1 ? `${endpoints} serving` : 'serving');
  if (resting === endpoints) return element('span', 'dot failed', 'resting');
  return element('span', 'dot flagged', `${resting} of ${endpoints} resting`);
}

function findingRow(row: FindingRow): HTMLElement {
  return element(
    'li',
    '',
    element('time', 'quiet', clock(row.time)),
    element('span', `dot ${row.action}`, row.action),
    element('span', '', element('code', 'kind', row.kind), ' ', element('code', '', row.function ?? '')),
    element('span', '', `${row.model} on ${row.deployment}`),
    element('code', 'quiet request', row.requestId),
    element('p', 'quiet cure', ...withCode(row.cure)),
  );
}

/** Cures mark flags and settings with backticks. */
function withCode(text: string): (Node | string)[] {
  return text.split('`').map((piece, at) => (at % 2 === 1 ? element('code', '', piece) : piece));
}
