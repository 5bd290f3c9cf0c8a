import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { program } from '../../../scripts/programs.mjs';
import { buildImage } from './image.js';

/** Installs the programs and builds the image, once for all test files. */
export default function setup(project: TestProject) {
  for (const name of ['helm', 'kube-apiserver', 'etcd', 'prometheus', 'promtool', 'docker-compose', 'redis-server']) {
    program(name);
  }
  const folder = mkdtempSync(join(tmpdir(), 'telltale-deploy-'));
  project.provide('image', buildImage(folder));
  return () => rm(folder, { recursive: true, force: true });
}
