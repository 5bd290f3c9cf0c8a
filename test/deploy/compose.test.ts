import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { GatewayClient } from '../support/client.js';
import { startContainer } from './support/containers.js';
import { folderWith, ownAddress, run } from './support/processes.js';

const KEY = 'sk-compose';

const compose = (env) =>
  run('docker-compose', ['--env-file', '/dev/null', 'config', '--format', 'json'], {
    env: { HOME: folderWith(), ...env },
  });

let services;
beforeAll(async () => {
  ({ services } = JSON.parse((await compose({ TELLTALE_MASTER_KEY: KEY })).output));
});

const mounted = (service, target) =>
  readFileSync(service.volumes.find((volume) => volume.target.startsWith(target)).source, 'utf8');

it('does not start without a master key, and says where to put one', async () => {
  expect(await compose({})).toEqual({ status: 1, output: expect.stringContaining('put one in .env') });
});

it('publishes ports on loopback only, and mounts only what exists', () => {
  const all = (field) => Object.values(services).flatMap((service) => service[field] ?? []);
  expect(all('ports').map(({ host_ip, published }) => `${host_ip}:${published}`)).toEqual(
    [4000, 3000, 9090].map((port) => `127.0.0.1:${port}`),
  );
  expect(all('volumes').filter(({ type, source }) => type === 'bind' && !existsSync(source))).toEqual([]);
});

it('plays the demo through the gateway, with Redis, at the address that Prometheus scrapes', async () => {
  const hosts = { gateway: ownAddress(), simulator: ownAddress(), redis: ownAddress() };
  for (const [name, address] of Object.entries(hosts)) {
    const { image, command, environment, volumes = [] } = services[name];
    const mounts = Object.fromEntries(
      volumes.map(({ type, source, target }) => [target, type === 'bind' ? source : folderWith()]),
    );
    startContainer({ image, args: command ?? undefined, env: environment, mounts, address, hosts });
  }
  const [job] = parse(mounted(services.prometheus, '/etc/prometheus/prometheus.yml')).scrape_configs;
  const [host, port] = job.static_configs[0].targets[0].split(':');
  const gateway = new GatewayClient(`http://${hosts[host]}:${port}`, []);

  await expect.poll(() => gateway.metric('telltale_requests_total', { outcome: 'clean' })).toBeGreaterThan(0);
  await expect.poll(() => gateway.metric('telltale_redis_up')).toBe(1);
  await expect(gateway.openai('other').models.list()).rejects.toMatchObject({ status: 401 });
  expect(mounted(services.prometheus, '/etc/prometheus/alerts.yaml')).toContain(`job="${job.job_name}"`);
});

it('gives Prometheus a config and rules that it accepts', async () => {
  const files = services.prometheus.volumes.filter(({ type }) => type === 'bind');
  const root = folderWith(Object.fromEntries(files.map(({ source, target }) => [target, readFileSync(source)])));
  expect(await run('promtool', ['check', 'config', join(root, 'etc/prometheus/prometheus.yml')])).toEqual({
    status: 0,
    output: expect.stringMatching(/SUCCESS: [1-9]\d* rules found/),
  });
});

it('points Grafana at the dashboard and at Prometheus', () => {
  const { grafana, prometheus } = services;
  const home = grafana.environment.GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH;
  const { providers } = parse(mounted(grafana, '/etc/grafana/provisioning/dashboards/'));
  const { datasources } = parse(mounted(grafana, '/etc/grafana/provisioning/datasources/'));
  const { global } = parse(mounted(prometheus, '/etc/prometheus/prometheus.yml'));

  expect(JSON.parse(mounted(grafana, home)).uid).toBe('telltale');
  expect(providers).toMatchObject([{ options: { path: dirname(home) } }]);
  expect(datasources).toMatchObject([
    { url: `http://prometheus:${prometheus.ports[0].target}`, jsonData: { timeInterval: global.scrape_interval } },
  ]);
});
