import { Command, Option } from 'commander';
import { VERSION } from '../../gateway/src/version.js';
import type { CompareOptions } from './commands/compare.js';
import type { DoctorOptions } from './commands/doctor.js';
import {
  backendKeyOption,
  backendOption,
  configOption,
  hostOption,
  portOption,
  streamCallsOption,
  readBaseUrl,
  readCount,
  readGatewayUrl,
  readSeconds,
} from './commands/options.js';
import { exitOncePrinted } from './commands/exit.js';
import type { ReplayCommandOptions } from './commands/replay.js';
import type { ServeOptions } from './commands/serve.js';
import type { SimulateOptions } from './commands/simulate.js';

const section = (title: string, ...lines: string[]): string => [`\n${title}:`, ...lines].join('\n  ');
const examples = (...lines: string[]): string => section('Examples', ...lines);

// Each command loads its own code, so that `--help` and `check` do not have to load the server.
export const program = new Command('telltale')
  .description('A gateway for self-hosted model servers: no reply fails silently, and no good reply is harmed.')
  .version(VERSION)
  .showHelpAfterError('Add --help for the options.')
  .addHelpText(
    'after',
    examples(
      'telltale demo                             # see what it does, with no GPU',
      'telltale doctor --backend localhost:8000  # see what your server gets wrong',
      'telltale serve --backend localhost:8000   # put the gateway in front of it',
    ),
  );

program
  .command('serve')
  .summary('run the gateway')
  .description('Runs the gateway. SIGHUP, or a change to the file, reloads it. SIGTERM lets requests finish first.')
  .addOption(configOption())
  .addOption(backendOption())
  .addOption(backendKeyOption())
  .addOption(streamCallsOption())
  .addOption(portOption(4000))
  .addOption(hostOption())
  .addHelpText(
    'after',
    examples('telltale serve --backend localhost:8000', 'telltale serve --config telltale.yaml --host 0.0.0.0'),
  )
  .action(async (options: ServeOptions) => (await import('./commands/serve.js')).serve(options));

program
  .command('check')
  .summary('validate a config file')
  .description('Lists every mistake in a config file, or else what it would serve. It calls no server.')
  .addOption(configOption().makeOptionMandatory())
  .addHelpText('after', examples('telltale check --config telltale.yaml'))
  .hook('postAction', exitOncePrinted)
  .action(async (options: { config: string }) => (await import('./commands/check.js')).check(options));

program
  .command('doctor')
  .summary('probe each deployment for silent failures')
  .description(
    'Sends each deployment a few short requests. For each fault it says what fixes it, and what Telltale does meanwhile.',
  )
  .addOption(configOption())
  .addOption(backendOption())
  .addOption(backendKeyOption())
  .option('--model <name>', 'probe only this model')
  .option('--timeout <seconds>', 'how long each probe may take', readSeconds, 120)
  .option('--json', 'print one JSON document in place of the table')
  .addHelpText(
    'after',
    section(
      'Exit codes',
      '0  no fault',
      '1  some requests will fail, or nothing could be probed',
      '2  faults that Telltale repairs, or warnings',
    ),
  )
  .addHelpText(
    'after',
    examples('telltale doctor --backend localhost:8000', 'telltale doctor --config telltale.yaml --model qwen --json'),
  )
  .hook('postAction', exitOncePrinted)
  .action(async (options: DoctorOptions) => (await import('./commands/doctor.js')).doctor(options));

program
  .command('compare')
  .summary('say whether deployment B is as good as A')
  .description('Sends two deployments the same conversations, and names the likely cause of any difference.')
  .argument('<a>', "the reference: a server's address, or with --config a deployment's name")
  .argument('<b>', 'the candidate, in the same form')
  .addOption(configOption())
  .addOption(
    new Option('--backend-key <key>', 'without --config: the API key of both servers').env('TELLTALE_BACKEND_KEY'),
  )
  .option('--model <name>', 'the model, if there are several')
  .option('--model-b <name>', "B's model, if it is not A's")
  .option('--conversations <files...>', 'your own requests, as JSON Lines or captures')
  .option('--requests <number>', 'how many replies of each are judged (default: 96, or all of your own)', readCount)
  .option('--max-tokens <number>', 'the token limit of a request that sets none', readCount, 2048)
  .option('--concurrency <number>', 'how many requests each server gets at once', readCount, 4)
  .option('--timeout <seconds>', 'how long each request may take', readSeconds, 120)
  .option('--json', 'print one JSON document in place of the table')
  .addHelpText(
    'after',
    section(
      'Exit codes',
      '0  equal',
      '1  they could not be compared',
      '2  B differs, but was not shown to be worse',
      '3  B has fewer valid replies',
    ),
  )
  .addHelpText(
    'after',
    examples(
      'telltale compare gpu-a:8000 gpu-b:8000',
      'telltale compare stable canary --config telltale.yaml --conversations requests.jsonl',
    ),
  )
  .hook('postAction', exitOncePrinted)
  .action(async (a: string, b: string, options: CompareOptions) =>
    (await import('./commands/compare.js')).compareCommand(a, b, options),
  );

program
  .command('replay')
  .summary('replay a captured request, or make a bug report of it')
  .description(
    "Runs a capture through this version's repairs, with no server, and shows what was sent and what is delivered.",
  )
  .argument('<file-or-id>', "a capture's file, - for standard input, or a request's id")
  .option('--gateway <url>', 'the gateway to ask for an id', readGatewayUrl, 'http://127.0.0.1:4000')
  .addOption(new Option('--key <key>', "that gateway's master key").env('TELLTALE_MASTER_KEY'))
  .option('--redact', 'mask its words, and write a copy that is safe to publish')
  .option('--out <file>', 'where that copy goes (default: NAME.redacted.json)')
  .option('--backend <url>', 'also send the request to this server')
  .addOption(backendKeyOption())
  .option('--model <name>', "that server's name for the model")
  .option('--timeout <seconds>', 'how long that server may take', readSeconds, 120)
  .option('--attempt <number>', 'the attempt to begin with (default: the first with a finding)', readCount)
  .option('-c, --config <file>', 'a config file whose plugins the capture needs')
  .addHelpText(
    'after',
    examples(
      'telltale replay 9830d637deff4161bfff4ae140eedcd2 --redact',
      'telltale replay capture.json --backend localhost:8000',
    ),
  )
  .hook('postAction', exitOncePrinted)
  .action(async (source: string, options: ReplayCommandOptions) =>
    (await import('./commands/replay.js')).replayCommand(source, options),
  );

program
  .command('convert')
  .summary("print a LiteLLM config file in Telltale's form")
  .description("Prints a LiteLLM config file in Telltale's form. What does not carry over is named on standard error.")
  .argument('<file>', "LiteLLM's config.yaml")
  .addHelpText('after', examples('telltale convert config.yaml > telltale.yaml'))
  .action(async (file: string) => (await import('./commands/check.js')).convert(file));

program
  .command('demo')
  .summary('show six silent failures and their repairs')
  .description('Shows six silent failures and their repairs, with no GPU, and keeps serving on loopback.')
  .addOption(portOption(4000))
  .addHelpText('after', examples('telltale demo'))
  .action(async (options: { port: number }) => (await import('./commands/demo.js')).demo(options));

program
  .command('simulate')
  .summary('simulate every kind of model server')
  .description('Simulates every kind of model server, each under its own path, with healthy and faulty models.')
  .addOption(portOption(8000))
  .addOption(hostOption())
  .option(
    '--traffic <url>',
    'also send light traffic to the demo-* models of the gateway at this base URL, with the key in TELLTALE_MASTER_KEY',
    readBaseUrl,
  )
  .addHelpText(
    'after',
    examples('telltale simulate --port 8000', 'telltale doctor --backend localhost:8000/trtllm  # in another shell'),
  )
  .action(async (options: SimulateOptions) => (await import('./commands/simulate.js')).simulate(options));
