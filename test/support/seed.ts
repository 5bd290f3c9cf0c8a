import fc from 'fast-check';

// Quick and repeatable by default. `npm run fuzz` asks for many runs, from a fresh seed that a failure prints.
const runs = process.env['FUZZ_RUNS'];
fc.configureGlobal(runs ? { numRuns: Number(runs) } : { numRuns: 300, seed: 20_261_225 });
