import { Command } from 'commander';
import { VERSION } from '../version.js';
import { type AddressOptions, hostOption, portOption } from './options.js';
import type { ServeOptions } from './serve.js';

// Each command loads its own code, so that `--help` and `check` do not wait for the server's.
export const program = new Command('telltale')
  .description('A gateway for self-hosted model servers: no reply fails silently, and no good reply is harmed.')
  .version(VERSION)
  .showHelpAfterError('Add --help for the options.');

program
  .command('serve')
  .description('run the gateway')
  .requiredOption('-c, --config <file>', "a config file, Telltale's or LiteLLM's")
  .addOption(portOption(4000))
  .addOption(hostOption())
  .action(async (options: ServeOptions) => (await import('./serve.js')).serve(options));

program
  .command('demo')
  .description('show five silent failures and their mends, with no GPU, and keep serving on loopback')
  .addOption(portOption(4000))
  .action(async (options: { port: number }) => (await import('./demo.js')).demo(options));

program
  .command('simulate')
  .description('play every kind of model server, with healthy and faulty models')
  .addOption(portOption(8000))
  .addOption(hostOption())
  .action(async (options: AddressOptions) => (await import('./simulate.js')).simulate(options));
