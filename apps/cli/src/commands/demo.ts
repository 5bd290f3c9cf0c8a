import { BUILT_IN_ADAPTERS } from '#engine/backends/adapters';
import { configFromObject } from '#config';
import { startAllSimulators } from '#simulator';
import { type Failure, FAILURES } from '../demo/failures.js';
import { modelsFor, systemPromptOf, urlOf } from '../demo/simulated.js';
import { threeSteps } from '../demo/steps.js';
import { type Reply, summarise } from '../demo/summary.js';
import { startGateway } from '../../../gateway/src/gateway.js';
import { closeOnSignal } from './exit.js';
import { paint, print } from './output.js';

/** Shows each failure without the gateway and with it, then the way to a bug report, and keeps serving. */
export async function demo({ port }: { port: number }): Promise<void> {
  const simulators = await startAllSimulators();
  const models = modelsFor(FAILURES, simulators.origin).map((model) => ({ ...model, capture: true }));
  const gateway = await startGateway({
    load: () => configFromObject({ log: { level: 'error' }, models }, { adapters: BUILT_IN_ADAPTERS }),
    port,
    isDemo: true,
  });
  closeOnSignal(() => gateway.close());

  print('Six replies that a simulated server sends with HTTP 200.');
  for (const [at, failure] of FAILURES.entries()) {
    print('', paint('bold', `${at + 1}. ${failure.title}`));
    const server = urlOf(failure, simulators.origin);
    const show = async (colour: 'red' | 'green', heading: string, url: string, model: string): Promise<void> => {
      const reply = await ask(url, model, failure);
      const received = simulators.servers.get(failure.server)?.requests.at(-1);
      const prompt = failure.showsPrompt ? await systemPromptOf(received?.body, server) : undefined;
      print(`   ${paint(colour, heading)}`, ...summarise(reply, prompt).map((line) => `     ${line}`));
    };
    await show('red', 'The server sent', server, failure.served);
    await show('green', 'Telltale delivers', `${gateway.origin}/v1`, failure.model);
  }

  print(...(await threeSteps(gateway.origin)));

  const [{ route, model, request }] = FAILURES;
  print(
    '',
    'The gateway keeps serving until Ctrl-C. Try:',
    '',
    `curl ${gateway.origin}/v1${route} -d '${JSON.stringify({ model, ...request })}'`,
    '',
  );
  gateway.logger.setLevel('warn');
}

async function ask(url: string, model: string, { route, request }: Failure): Promise<Reply> {
  const response = await fetch(url + route, { method: 'POST', body: JSON.stringify({ model, ...request }) });
  return (await response.json()) as Reply;
}
