import { InvalidArgumentError, Option } from 'commander';

export interface AddressOptions {
  host: string;
  port: number;
}

export const hostOption = (): Option => new Option('--host <address>', 'the address to listen on').default('127.0.0.1');

export const portOption = (port: number): Option =>
  new Option('--port <number>', 'the port to listen on; 0 takes a free one').default(port).argParser(readPort);

function readPort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError('Expected a number from 0 to 65535.');
  return Number(text);
}
