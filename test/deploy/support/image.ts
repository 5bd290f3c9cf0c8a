// Follows the Dockerfile with no container engine: each stage is a folder, and this machine's Node is the base image.
import { execSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';

export interface Image {
  /** The folder that stands for `/`. */
  root: string;
  workdir: string;
  env: Record<string, string>;
  user?: string;
  volume?: string;
  entrypoint: string[];
  cmd: string[];
}

export function buildImage(folder: string): Image {
  const context = join(folder, 'context');
  for (const path of letThrough()) cpSync(path, join(context, path), { recursive: true });

  const stages = new Map<string, Image>();
  let image!: Image;
  for (const line of linesOf('Dockerfile')) {
    const [instruction, ...words] = line.split(' ');
    const rest = words.join(' ');
    const here = () => join(image.root, image.workdir);
    const steps = {
      FROM() {
        image = { root: join(folder, `stage-${stages.size}`), workdir: '/', env: {}, entrypoint: [], cmd: [] };
        stages.set(words.at(-1), image);
      },
      WORKDIR() {
        image.workdir = resolve(image.workdir, rest);
        mkdirSync(here(), { recursive: true });
      },
      COPY() {
        if (words[1].startsWith('--chown=')) words.splice(1, 1);
        const from = words[0].startsWith('--from=') ? stages.get(words.shift().split('=')[1]).root : context;
        const target = join(image.root, resolve(image.workdir, words.pop()));
        for (const source of words.map((word) => join(from, word))) {
          const to = statSync(source).isDirectory() ? target : join(target, basename(source));
          cpSync(source, to, { recursive: true, verbatimSymlinks: true });
        }
      },
      RUN: () => execSync(rest, { cwd: here(), env: { ...outsideOfNpm(), ...image.env }, encoding: 'utf8' }),
      ENV: () => Object.assign(image.env, Object.fromEntries(words.map((pair) => pair.split(/=(.*)/)))),
      USER: () => (image.user = rest),
      ENTRYPOINT: () => (image.entrypoint = JSON.parse(rest)),
      CMD: () => (image.cmd = JSON.parse(rest)),
      VOLUME: () => (image.volume = rest),
      EXPOSE() {},
    };
    if (!(instruction in steps)) throw new Error(`This test cannot follow the instruction ${instruction} yet.`);
    steps[instruction]();
  }
  return image;
}

/** .dockerignore shuts out everything, and then names what it lets through. */
function letThrough(): string[] {
  const [everything, ...exceptions] = linesOf('.dockerignore');
  if (everything !== '*') throw new Error('.dockerignore must begin with *.');
  return exceptions.map((line) => line.slice(1));
}

function linesOf(file: string): string[] {
  return readFileSync(file, 'utf8').match(/^[^#\n].*/gm);
}

/** This environment, less what would let a step lean on the checkout. */
function outsideOfNpm() {
  const { NODE_ENV: _, npm_config_local_prefix: __, PATH, ...env } = process.env;
  const folders = PATH.split(':').filter((folder) => !folder.endsWith('node_modules/.bin'));
  return { ...env, PATH: folders.join(':') };
}
