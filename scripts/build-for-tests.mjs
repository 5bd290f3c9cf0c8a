// Brings dist/ up to date, and then joins the command into a few files in .bundle/. The tests start it
// about a hundred times, and half of a start is Node finding and reading 1,800 modules. Nothing released is made this way.
import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { build } from 'rolldown';

/** The last thing that `npm run build` writes. */
const BUILT_LAST = 'dist/apps/gateway/src/ui/page/main.js';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;

// Folders count too, so that a deleted file is noticed.
const sources = ['apps', 'libs']
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => `${folder}/${path}`))
  .filter((path) => path.split('/')[2] === 'src')
  .concat('package.json', 'package-lock.json', 'nest-cli.json', 'tsconfig.json');
const builtAt = changedAt(BUILT_LAST);
if (sources.some((path) => changedAt(path) >= builtAt)) execSync('npm run build', { stdio: 'inherit' });

await build({
  input: 'dist/apps/gateway/src/main.js',
  platform: 'node',
  // Plugins import the first, and must get the gateway's copy. The second is megabytes of data.
  external: [/\/dist\/libs\/core\//, /^gpt-tokenizer/],
  makeAbsoluteExternalsRelative: false,
  treeshake: false,
  // Nest asks for optional packages that are not installed.
  onLog: (level, log, print) => log.code === 'UNRESOLVED_IMPORT' || print(level, log),
  plugins: [
    {
      name: 'keep-module-urls',
      transform: {
        filter: { code: 'import.meta.url' },
        handler: (code, file) => code.replaceAll('import.meta.url', JSON.stringify(pathToFileURL(file))),
      },
    },
  ],
  output: { dir: '.bundle', cleanDir: true, keepNames: true, strictExecutionOrder: true },
});
