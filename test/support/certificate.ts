import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';

/** The files of a certificate for this name and its key, which last as long as the test file runs. */
export function selfSigned(name = 'IP:127.0.0.1') {
  const folder = mkdtempSync(join(tmpdir(), 'telltale-tls-'));
  const request = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test';
  const args = [...request.split(' '), '-addext', `subjectAltName=${name}`];
  beforeAll(() => void execFileSync('openssl', args, { cwd: folder, stdio: 'ignore' }));
  afterAll(() => rmSync(folder, { recursive: true }));
  return { certificate: join(folder, 'cert.pem'), key: join(folder, 'key.pem') };
}
