import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/package/*.test.ts'], exclude: [], testTimeout: 180_000, hookTimeout: 900_000 },
});
