import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';
import { REAL_SERVERS } from '../servers/vitest.config.js';

export default defineConfig({
  ...base,
  test: { ...REAL_SERVERS, include: [...REAL_SERVERS.include, 'test/live/*.test.ts'], env: { SERVERS: 'llamacpp' } },
});
