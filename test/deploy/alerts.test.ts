// The rules' thresholds and durations, on made-up series. faults.test.ts fires each alert from its real fault.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { folderWith, run } from './support/processes.js';

const RULES = resolve('helm/telltale/files/alerts.yaml');
const [{ rules }] = parse(readFileSync(RULES, 'utf8')).groups;

/** A series in promtool's notation, with a sample a minute. `0+6x30` starts at 0 and grows by 6, thirty times. */
const series = (name, labels, values) => ({
  series: `${name}{${Object.entries<string>({ job: 'telltale', ...labels })
    .map(([label, value]) => `${label}="${value}"`)
    .join()}}`,
  values,
});
const qwen = { model: 'qwen', deployment: 'a' };
const empties = (outcome, values) =>
  series('telltale_empty_replies_total', { ...qwen, cause: 'reasoning_exhausted', outcome }, values);
const attempts = (result, values) => series('telltale_attempts_total', { ...qwen, result }, values);
const dropped = (action, values) =>
  series('telltale_findings_total', { ...qwen, kind: 'tool_call_dropped', action }, values);
const invalid = (action, values) =>
  series('telltale_findings_total', { ...qwen, kind: 'schema_violation', action }, values);
const fallbacks = (values) => series('telltale_fallbacks_total', { model: 'qwen', fallback: 'cloud' }, values);
const requests = (outcome, values) => series('telltale_requests_total', { model: 'qwen', outcome }, values);
const endpoints = (deployment, state, values) =>
  series('telltale_deployment_endpoints', { ...qwen, deployment, state }, values);
const degraded = (values) => series('telltale_deployment_degraded', { ...qwen, kind: 'tool_call_dropped' }, values);
const replicas = (name, ...values) => values.map((one, instance) => series(name, { instance }, one));

/** Every case is judged at its thirtieth minute. */
const CASES = {
  TelltaleSilentEmptyRateHigh: {
    fires: [empties('recovered', '0+6x30'), attempts('unusable', '0+6x30'), attempts('ok', '0+94x30')],
    labels: qwen,
    says: '6% of the replies of qwen on a have no answer and no call.',
    quiet: {
      'at 4%': [empties('recovered', '0+4x30'), attempts('unusable', '0+4x30'), attempts('ok', '0+96x30')],
      'for a few requests': [empties('recovered', '0+0.3x30'), attempts('unusable', '0+0.3x30')],
    },
  },
  TelltaleEmptyRepliesReachUsers: {
    fires: [empties('delivered', '0x25 1x4')],
    labels: { model: 'qwen', cause: 'reasoning_exhausted' },
    says: 'Empty replies of qwen were delivered, for the cause reasoning_exhausted.',
    quiet: {
      'while all are recovered': [empties('recovered', '0+9x30'), empties('delivered', '0x30')],
      'long after the last': [empties('delivered', '0x9 1x20')],
    },
  },
  TelltaleToolCallsDropped: {
    fires: [dropped('flagged', '0x25 1x4')],
    labels: qwen,
    says: 'Calls of qwen on a could be neither repaired nor retried.',
    quiet: { 'while retries work': [dropped('retried', '0+3x30'), dropped('failed', '0x30')] },
  },
  TelltaleInvalidReplyRateHigh: {
    fires: [invalid('failed', '0+3x30'), invalid('flagged', '0+3x30'), attempts('ok', '0+100x30')],
    labels: qwen,
    says: '6% of the replies of qwen on a are invalid.',
    quiet: {
      'at 4%': [invalid('failed', '0+4x30'), attempts('ok', '0+100x30')],
      'while they are repaired': [invalid('repaired', '0+50x30'), attempts('ok', '0+100x30')],
    },
  },
  TelltaleModelOnFallback: {
    fires: [fallbacks('0+6x30'), requests('recovered', '0+6x30'), requests('clean', '0+4x30')],
    labels: { model: 'qwen' },
    says: '60% of the answers for qwen come from another model.',
    quiet: { 'at 40%': [fallbacks('0+4x30'), requests('recovered', '0+4x30'), requests('clean', '0+6x30')] },
  },
  TelltaleBackendRefusesCredentials: {
    fires: [series('telltale_backend_auth_failures_total', qwen, '0x25 1x4')],
    labels: qwen,
    says: 'qwen on a has answered 401 or 403.',
    quiet: { 'long after the last': [series('telltale_backend_auth_failures_total', qwen, '0x9 1x20')] },
  },
  TelltaleRedisDataLost: {
    fires: replicas('telltale_state_losses_total', '0x30', '0 1x29'),
    labels: { job: 'telltale' },
    says: 'The generated keys, teams, usage and spent budgets of telltale are gone.',
    quiet: { 'with no loss': replicas('telltale_state_losses_total', '0x30') },
  },
  TelltaleErrorRateHigh: {
    fires: [requests('failed', '0+10x30'), requests('clean', '0+90x30'), requests('rejected', '0+900x30')],
    labels: { model: 'qwen' },
    says: '10% of the requests for qwen end in an error.',
    quiet: {
      'at 1%, with many bad requests': [
        requests('failed', '0+1x30'),
        requests('clean', '0+99x30'),
        requests('rejected', '0+900x30'),
      ],
    },
  },
  TelltaleDeploymentResting: {
    fires: [endpoints('a', 'resting', '1x24 0 1x4')],
    labels: qwen,
    says: 'An address of qwen on a has been ejected or failing for ten minutes.',
    quiet: { 'during a restart': [endpoints('a', 'resting', '0x25 1x4')] },
  },
  TelltaleDeploymentDegraded: {
    fires: [degraded('0x25 1x4')],
    labels: { ...qwen, kind: 'tool_call_dropped' },
    says: "qwen on a has the finding tool_call_dropped far more often than the model's other deployments.",
    quiet: { 'for a moment': [degraded('0x29 1')], 'once it has returned': [degraded('1x20 0x9')] },
  },
  TelltaleModelDown: {
    fires: [endpoints('a', 'serving', '1x25 0x4'), endpoints('b', 'serving', '0x30')],
    labels: { model: 'qwen' },
    says: 'No replica has a healthy deployment of qwen.',
    quiet: { 'while one serves': [endpoints('a', 'serving', '1x30'), endpoints('b', 'serving', '0x30')] },
  },
  TelltaleRedisDown: {
    fires: replicas('telltale_redis_up', '1x30', '1x25 0x4'),
    labels: { job: 'telltale' },
    says: 'A replica of telltale cannot use Redis, so it enforces limits by its own counts only.',
    quiet: { 'for a moment': replicas('telltale_redis_up', '1x29 0'), 'with no Redis': replicas('up', '1x30') },
  },
  TelltaleStateFileNotWritable: {
    fires: replicas('telltale_state_file_writable', '1x20 0x9'),
    labels: { job: 'telltale' },
    says: 'telltale refuses changes to keys and teams, and a restart would lose its recent usage.',
    quiet: { 'for a moment': replicas('telltale_state_file_writable', '1x29 0'), 'with Redis': replicas('up', '1x30') },
  },
  TelltaleConfigReloadFailed: {
    fires: replicas('telltale_config_last_reload_successful', '1x20 0x9'),
    labels: { job: 'telltale' },
    says: 'telltale serves an older config, and would not start again with this one.',
    quiet: { 'once the file is fixed': replicas('telltale_config_last_reload_successful', '0x28 1x1') },
  },
  TelltaleDown: {
    fires: replicas('up', '1x20 0x9', '0x30'),
    labels: { job: 'telltale' },
    says: 'No replica of telltale answers Prometheus, so the other alerts cannot fire.',
    quiet: { 'while one replica answers': replicas('up', '1x30', '0x30') },
  },
};

async function expectAlerts(alertname, input_series, exp_alerts) {
  const tests = [{ interval: '1m', input_series, alert_rule_test: [{ eval_time: '30m', alertname, exp_alerts }] }];
  const cwd = folderWith({ 'test.yaml': stringify({ rule_files: [RULES], tests }) });
  expect(await run('promtool', ['test', 'rules', 'test.yaml'], { cwd })).toEqual({
    status: 0,
    output: expect.stringContaining('SUCCESS'),
  });
}

describe.each(rules)('$alert', ({ alert, labels: severity, annotations }) => {
  const { fires, labels, says, quiet } = CASES[alert];
  const firing = [{ exp_labels: { ...labels, ...severity }, exp_annotations: { ...annotations, description: says } }];

  it('fires', () => expectAlerts(alert, fires, firing));

  it.each(Object.entries(quiet))('stays quiet %s', (_, input) => expectAlerts(alert, input, []));

  it('links to its entry in the runbook', () => {
    const [page, anchor] = annotations.runbook_url.split('#');
    expect(readFileSync(page, 'utf8').toLowerCase()).toContain(`\n## ${anchor}\n`);
  });
});

it('TelltaleDown also fires when Prometheus knows of no gateway', () => {
  const { labels, annotations } = rules.find(({ alert }) => alert === 'TelltaleDown');
  const exp_annotations = { ...annotations, description: CASES.TelltaleDown.says };
  return expectAlerts('TelltaleDown', [], [{ exp_labels: { ...labels, job: 'telltale' }, exp_annotations }]);
});
