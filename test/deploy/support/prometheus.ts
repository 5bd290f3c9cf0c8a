import { stringify } from 'yaml';
import { program } from '../../../scripts/programs.mjs';
import { folderWith, ownAddress, Running } from './processes.js';

/** A real Prometheus on loopback. Returns a function that calls its API. */
export async function startPrometheus(job: object, rules: object) {
  const address = `${ownAddress()}:9090`;
  const global = { scrape_interval: '1s', evaluation_interval: '1s' };
  const cwd = folderWith({
    'prometheus.yml': stringify({ global, rule_files: ['rules.yml'], scrape_configs: [job] }),
    'rules.yml': stringify(rules),
  });
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`];
  await new Running(program('prometheus'), flags, { cwd }).answers(`http://${address}/-/ready`);

  return async (route: string, parameters = {}) => {
    const reply = await (await fetch(`http://${address}/api/v1/${route}?${new URLSearchParams(parameters)}`)).json();
    if (reply.status !== 'success') throw new Error(`${reply.error} in ${JSON.stringify(parameters)}`);
    return reply.data;
  };
}
