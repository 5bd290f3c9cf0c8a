// The dashboard's PromQL. Every selector follows the variables that apply to its metric.

const GATEWAY = ['namespace=~"$namespace"', 'job=~"$job"'];
const MODEL = [...GATEWAY, 'model=~"$model"'];
const DEPLOYMENT = [...MODEL, 'deployment=~"$deployment"'];

const selector =
  (scope: string[]) =>
  (metric: string, ...matchers: string[]): string =>
    `${metric}{${[...scope, ...matchers].join(', ')}}`;

export const ofGateway = selector(GATEWAY);
export const ofModel = selector(MODEL);
export const ofDeployment = selector(DEPLOYMENT);

export const sum = (expr: string, by?: string): string => (by ? `sum by (${by}) (${expr})` : `sum(${expr})`);

export const perSecond = (series: string, by?: string): string => sum(`rate(${series}[$__rate_interval])`, by);

export const perMinute = (series: string, by?: string): string => `60 * ${perSecond(series, by)}`;

/** Over the dashboard's time range. */
export const total = (series: string, by?: string): string => sum(`increase(${series}[$__range])`, by);

/** For a counter whose labels are not known ahead. It is born at one, and `increase` would miss that first step. */
export const totalFromBirth = (series: string, by: string): string =>
  sum(`(max_over_time(${series}[$__range]) unless ${series} offset $__range) or increase(${series}[$__range])`, by);

/** Leaves out the many series that start at zero and stay there. */
export const nonZero = (expr: string): string => `${expr} > 0`;

/** The same in a graph, where a series that shows at all must keep its zeros. */
export const perMinuteIfSeen = (series: string, by: string): string =>
  `${perMinute(series, by)} and ${nonZero(sum(`increase(${series}[$__range] @ end())`, by))}`;

export const ratio = (part: string, whole: string): string => `${part} / (${nonZero(whole)})`;

export const quantile = (q: number, buckets: string, by?: string): string =>
  `histogram_quantile(${q}, ${perSecond(buckets, by ? `le, ${by}` : 'le')})`;
