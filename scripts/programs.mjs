// Finds the real programs that the tests run against, and installs a missing one under .cache/, without root.
// As a command, it does so ahead of time: `node scripts/programs.mjs [name…]`; with no name, for all that `npm test` needs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** The package that holds each program. Leave out a source that has none. */
const PACKAGES = {
  'redis-server': { conda: 'redis-server', debian: 'redis-server' },
  chromium: { debian: 'chromium' },
  helm: { conda: 'kubernetes-helm' },
  'kube-apiserver': { conda: 'kubernetes-server' },
  etcd: { conda: 'etcd', debian: 'etcd-server' },
  prometheus: { debian: 'prometheus' },
  promtool: { debian: 'prometheus' },
  'docker-compose': { conda: 'docker-compose' },
};

/** Installed only when named: the live tests' server, and the benchmark's peer. */
const OPTIONAL_PACKAGES = { 'llama-server': { conda: 'llama.cpp' }, nginx: { debian: 'nginx-light' } };

const CACHE = fileURLToPath(new URL('../.cache/', import.meta.url));
const LAUNCHERS = path.join(CACHE, 'bin');

/** Each source unpacks a package into a folder, and returns the shell lines that start the program from there. */
const SOURCES = {
  conda(name, pack, folder) {
    run('micromamba', ['create', '-y', '-p', `${folder}/env`, '--override-channels', '-c', 'conda-forge', pack]);
    return `exec "${folder}/env/bin/${name}" "$@"`;
  },

  debian(name, pack, folder) {
    for (const part of ['lists', 'archives']) fs.mkdirSync(`${folder}/${part}/partial`, { recursive: true });
    const unprivileged = [`-oDir::State::Lists=${folder}/lists`, `-oDir::Cache=${folder}`, '-oDebug::NoLocking=1'];
    run('apt-get', [...unprivileged, 'update']);
    run('apt-get', [...unprivileged, 'install', '-y', '--download-only', '--no-install-recommends', pack]);
    for (const file of fs.readdirSync(`${folder}/archives`).filter((file) => file.endsWith('.deb'))) {
      run('dpkg', ['-x', `${folder}/archives/${file}`, folder]);
    }
    // Some libraries keep their own in a folder apart.
    const libraryFolders = new Set(
      fs
        .readdirSync(folder, { recursive: true, withFileTypes: true })
        .filter((file) => /^lib.*\.so/.test(file.name) && file.parentPath.includes('-linux-'))
        .map((file) => file.parentPath),
    );
    return [
      `export LD_LIBRARY_PATH="${[...libraryFolders].join(':')}"`,
      `exec "${find(name, [`${folder}/usr/lib/${name}`, `${folder}/usr/bin`, `${folder}/usr/sbin`])}" "$@"`,
    ].join('\n');
  },
};

/** The path of a program: the one on PATH, else conda-forge's build, else Debian's. */
export function program(name) {
  return find(name, [...(process.env.PATH ?? '').split(path.delimiter), LAUNCHERS]) ?? install(name);
}

function install(name) {
  fs.mkdirSync(LAUNCHERS, { recursive: true });
  const failures = [];
  for (const [source, pack] of Object.entries(PACKAGES[name] ?? OPTIONAL_PACKAGES[name] ?? {})) {
    // A folder of its own and a rename at the end keep test files that install at the same time apart.
    const folder = fs.mkdtempSync(path.join(CACHE, `${name}-`));
    try {
      fs.writeFileSync(`${folder}/launcher`, `#!/bin/sh\n${SOURCES[source](name, pack, folder)}\n`, { mode: 0o755 });
      fs.renameSync(`${folder}/launcher`, path.join(LAUNCHERS, name));
      return path.join(LAUNCHERS, name);
    } catch (error) {
      fs.rmSync(folder, { recursive: true, force: true });
      failures.push(`${source}: ${error.message}`);
    }
  }
  throw new Error([`${name} could not be installed. Put it on PATH and try again.`, ...failures].join('\n'));
}

function find(name, folders) {
  return folders.map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
}

function run(command, args) {
  execFileSync(command, args, { stdio: ['ignore', 'ignore', 'pipe'] });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const names = process.argv.slice(2);
  for (const name of names.length > 0 ? names : Object.keys(PACKAGES)) console.log(program(name));
}
