import { stringify } from 'yaml';

interface Alert {
  name: string;
  severity: 'warning' | 'critical';
  expr: string;
  for?: string;
  summary: string;
  description: string;
}

/** The chart replaces this very text by its own job and namespace. */
const GATEWAY = 'job="telltale"';

const series = (metric: string, ...matchers: string[]): string =>
  `telltale_${metric}{${[GATEWAY, ...matchers].join(',')}}`;

/** How many there were in the last ten minutes. The namespace is kept because Alertmanager routes by it. */
const recent = (by: string, metric: string, ...matchers: string[]): string =>
  `sum by (namespace, ${by}) (increase(${series(metric, ...matchers)}[10m]))`;

/** A share says nothing of a few requests, so it also takes five of the part. */
const shareAbove = (limit: number, part: string, whole: string): string =>
  `${part} / ${whole} > ${limit} and ${part} >= 5`;

const endpoints = (by: string, state: string): string =>
  `sum by (namespace, ${by}) (${series('deployment_endpoints', `state="${state}"`)})`;

const DEPLOYMENT = 'model, deployment';
const WHERE = '{{ $labels.model }} on {{ $labels.deployment }}';
const SHARE = '{{ $value | humanizePercentage }}';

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
    summary: 'Tool calls are lost for good.',
    description: `Calls of ${WHERE} could be neither mended nor retried.`,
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
    summary: 'Requests fail in spite of retries and fallbacks.',
    description: `${SHARE} of the requests for {{ $labels.model }} end in an error.`,
  },
  {
    name: 'TelltaleDeploymentResting',
    severity: 'warning',
    // A sick endpoint returns for a trial between rests, which must not start the wait again.
    expr: `max by (namespace, ${DEPLOYMENT}) (max_over_time(${series('deployment_endpoints', 'state="resting"')}[2m])) > 0`,
    for: '10m',
    summary: 'A deployment keeps failing, and is rested.',
    description: `${WHERE} has been resting for ten minutes.`,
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
    description: 'A replica of {{ $labels.job }} cannot use Redis, so its limits hold for it alone.',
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
