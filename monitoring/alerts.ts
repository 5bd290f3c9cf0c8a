import { stringify } from 'yaml';

interface Alert {
  name: string;
  severity: 'warning' | 'critical';
  expr: string;
  for?: string;
  summary: string;
  description: string;
}

/** The chart replaces this exact text with its own job and namespace. */
const GATEWAY = 'job="telltale"';

const series = (metric: string, ...matchers: string[]): string =>
  `telltale_${metric}{${[GATEWAY, ...matchers].join(',')}}`;

/** Counts the recent events. The namespace is kept because Alertmanager routes by it. */
const countIn =
  (window: string) =>
  (by: string, metric: string, ...matchers: string[]): string =>
    `sum by (namespace, ${by}) (increase(${series(metric, ...matchers)}[${window}]))`;
const recent = countIn('10m');
const veryRecent = countIn('5m');

/** A share of a few requests means nothing, so the part must also have five events. */
const shareAbove = (limit: number, part: string, total: string): string =>
  `${part} / ${total} > ${limit} and ${part} >= 5`;

const endpoints = (by: string, state: string): string =>
  `sum by (namespace, ${by}) (${series('deployment_endpoints', `state="${state}"`)})`;

const DEPLOYMENT = 'model, deployment';
const WHERE = '{{ $labels.model }} on {{ $labels.deployment }}';
const SHARE = '{{ $value | humanizePercentage }}';
const INVALID_KINDS = 'kind=~"schema_violation|invalid_json|tool_choice_ignored|tool_arguments_invalid"';

export const ALERTS: readonly Alert[] = [
  {
    name: 'TelltaleSilentEmptyRateHigh',
    severity: 'warning',
    expr: shareAbove(
      0.05,
      recent(DEPLOYMENT, 'empty_replies_total'),
      recent(DEPLOYMENT, 'attempts_total', 'result=~"ok|unusable"'),
    ),
    for: '10m',
    summary: 'A deployment often answers 200 with nothing in it.',
    description: `${SHARE} of the replies of ${WHERE} have no answer and no call.`,
  },
  {
    name: 'TelltaleEmptyRepliesReachUsers',
    severity: 'warning',
    expr: `${recent('model, cause', 'empty_replies_total', 'outcome="delivered"')} > 0`,
    summary: 'Clients get replies with no answer.',
    description: 'Empty replies of {{ $labels.model }} were delivered, for the cause {{ $labels.cause }}.',
  },
  {
    name: 'TelltaleToolCallsDropped',
    severity: 'warning',
    expr: `${recent(DEPLOYMENT, 'findings_total', 'kind="tool_call_dropped"', 'action!="retried"')} > 0`,
    summary: 'Tool calls are lost, and no retry replaces them.',
    description: `Calls of ${WHERE} could be neither repaired nor retried.`,
  },
  {
    name: 'TelltaleInvalidReplyRateHigh',
    severity: 'warning',
    // A reply counts whether it was retried, ended in an error, or was delivered and flagged.
    expr: shareAbove(
      0.05,
      recent(DEPLOYMENT, 'findings_total', INVALID_KINDS, 'action!="repaired"'),
      recent(DEPLOYMENT, 'attempts_total', 'result=~"ok|unusable"'),
    ),
    for: '5m',
    summary: 'A deployment often breaks the schema or the tool_choice of a request.',
    description: `${SHARE} of the replies of ${WHERE} are invalid.`,
  },
  {
    name: 'TelltaleErrorRateHigh',
    severity: 'critical',
    expr: shareAbove(
      0.05,
      recent('model', 'requests_total', 'outcome="failed"'),
      recent('model', 'requests_total', 'outcome!~"rejected|cancelled"'),
    ),
    for: '5m',
    summary: 'Requests fail despite retries and fallbacks.',
    description: `${SHARE} of the requests for {{ $labels.model }} end in an error.`,
  },
  {
    name: 'TelltaleModelOnFallback',
    severity: 'warning',
    expr: shareAbove(
      0.5,
      veryRecent('model', 'fallbacks_total'),
      veryRecent('model', 'requests_total', 'outcome!~"failed|rejected|cancelled"'),
    ),
    for: '2m',
    summary: 'A fallback answers most or all of the requests for a model.',
    description: `${SHARE} of the answers for {{ $labels.model }} come from another model.`,
  },
  {
    name: 'TelltaleBackendRefusesCredentials',
    severity: 'warning',
    // One is enough, because an ejected deployment gets very few calls.
    expr: `${recent(DEPLOYMENT, 'backend_auth_failures_total')} > 0`,
    summary: "A backend refuses the gateway's credentials.",
    description: `${WHERE} has answered 401 or 403.`,
  },
  {
    name: 'TelltaleDeploymentResting',
    severity: 'warning',
    // A failing endpoint can be serving for a moment between two ejections, which must not restart the wait.
    expr: `max by (namespace, ${DEPLOYMENT}) (max_over_time(${series('deployment_endpoints', 'state!="serving"')}[2m])) > 0`,
    for: '10m',
    summary: 'An address of a deployment keeps failing.',
    description: `An address of ${WHERE} has been ejected or failing for ten minutes.`,
  },
  {
    name: 'TelltaleDeploymentDegraded',
    severity: 'warning',
    expr: `max by (namespace, ${DEPLOYMENT}, kind) (${series('deployment_degraded')}) > 0`,
    for: '2m',
    summary: 'A deployment answers worse than its peers.',
    description: `${WHERE} has the finding {{ $labels.kind }} far more often than the model's other deployments.`,
  },
  {
    name: 'TelltaleModelDown',
    severity: 'critical',
    expr: `${endpoints('model', 'serving')} == 0`,
    for: '2m',
    summary: 'Every deployment of a model is down.',
    description: 'No replica has a healthy deployment of {{ $labels.model }}.',
  },
  {
    name: 'TelltaleRedisDown',
    severity: 'critical',
    expr: `min by (namespace, job) (${series('redis_up')}) == 0`,
    for: '2m',
    summary: 'Redis is unavailable.',
    description: 'A replica of {{ $labels.job }} cannot use Redis, so it enforces limits by its own counts only.',
  },
  {
    name: 'TelltaleRedisDataLost',
    severity: 'critical',
    // The loss is one event, so the long window keeps the alert visible until someone has looked.
    expr: `${countIn('1h')('job', 'state_losses_total')} > 0`,
    summary: 'Redis has lost its data.',
    description: 'The generated keys, teams, usage and spent budgets of {{ $labels.job }} are gone.',
  },
  {
    name: 'TelltaleStateFileNotWritable',
    severity: 'critical',
    expr: `min by (namespace, job) (${series('state_file_writable')}) == 0`,
    for: '2m',
    summary: 'The state file cannot be written.',
    description: '{{ $labels.job }} refuses changes to keys and teams, and a restart would lose its recent usage.',
  },
  {
    name: 'TelltaleConfigReloadFailed',
    severity: 'warning',
    expr: `min by (namespace, job) (${series('config_last_reload_successful')}) == 0`,
    for: '5m',
    summary: 'The config file is refused.',
    description: '{{ $labels.job }} serves an older config, and would not start again with this one.',
  },
  {
    name: 'TelltaleDown',
    severity: 'critical',
    expr: `absent(up{${GATEWAY}}) or max by (namespace, job) (up{${GATEWAY}}) == 0`,
    for: '5m',
    summary: 'No gateway is scraped.',
    description: 'No replica of {{ $labels.job }} answers Prometheus, so the other alerts cannot fire.',
  },
];

/** A Prometheus rule file, which is also the spec of a PrometheusRule. */
export function ruleFile(): string {
  const rules = ALERTS.map(({ name, severity, summary, description, ...condition }) => ({
    alert: name,
    ...condition,
    labels: { severity },
    annotations: { summary, description, runbook_url: `docs/runbook.md#${name.toLowerCase()}` },
  }));
  return stringify({ groups: [{ name: 'telltale', rules }] }, { lineWidth: 0 });
}
