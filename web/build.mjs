// Bundles the app into OUT/plain, with compressed copies in OUT/gzip and OUT/br and a list in
// OUT/index.txt. The st-app crate runs this with packages installed outside the source tree.

import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';

const web = dirname(fileURLToPath(import.meta.url));
const { values: flags } = parseArgs({
  options: {
    out: { type: 'string', default: join(web, 'dist') },
    packages: { type: 'string', default: web },
    quick: { type: 'boolean', default: false },
  },
});
const packages = resolve(flags.packages);
const esbuild = createRequire(join(packages, 'package.json'))('esbuild');

/** Takes every package from `packages`, even when an older node_modules lies beside the source. */
const lockedPackages = {
  name: 'locked-packages',
  setup(build) {
    build.onResolve({ filter: /^[@a-z]/ }, ({ path, kind, pluginData }) =>
      pluginData ? undefined : build.resolve(path, { kind, resolveDir: packages, pluginData: true }),
    );
  },
};

const files = new Map();
const digest = (bytes) => createHash('sha256').update(bytes).digest('hex').slice(0, 16);
const source = (path) => readFileSync(join(web, path));

async function bundle(options) {
  const { outputFiles, metafile } = await esbuild.build({
    absWorkingDir: web,
    outdir: web,
    write: false,
    metafile: true,
    bundle: true,
    minify: true,
    target: ['es2022', 'safari16.4', 'chrome111', 'firefox115'],
    plugins: [lockedPackages],
    logLevel: 'warning',
    ...options,
  });
  for (const file of outputFiles) files.set(relative(web, file.path).replaceAll('\\', '/'), file.contents);
  return metafile.outputs;
}

const outputs = await bundle({
  entryPoints: ['./src/main.tsx'],
  format: 'esm',
  splitting: true,
  entryNames: 'assets/[name]-[hash]',
  chunkNames: 'assets/[name]-[hash]',
});
const [script, main] = Object.entries(outputs).find(([, output]) => output.entryPoint === 'src/main.tsx');
const shared = main.imports.filter(({ kind }) => kind === 'import-statement');
const head = [
  `<link rel="stylesheet" href="${main.cssBundle}">`,
  `<script type="module" src="${script}"></script>`,
  ...shared.map(({ path }) => `<link rel="modulepreload" href="${path}">`),
];
const page = source('src/index.html')
  .toString()
  .replace('{policy}', source('src/policy.txt'))
  .replace('<!-- bundle -->', head.join(''));
files.set('index.html', Buffer.from(page));
for (const name of readdirSync(join(web, 'static'))) files.set(name, source(`static/${name}`));

// The bundled libraries' licences ask to travel with their code.
const libraries = Object.keys(JSON.parse(source('package.json')).dependencies).filter((name) => name !== 'esbuild');
function licence(name) {
  const directory = join(packages, 'node_modules', name);
  const file = readdirSync(directory).find((file) => /^license$/i.test(file));
  return `${name}\n\n${readFileSync(join(directory, file))}`;
}
files.set('licenses.txt', Buffer.from(libraries.map(licence).join('\n\n')));

// The worker's bytes change with every other file's, which is what makes a browser update it.
const build = digest([...files.values()].map(digest).join());
await bundle({
  entryPoints: { sw: './src/worker/main.ts' },
  format: 'iife',
  define: { BUILD: JSON.stringify(build), FILES: JSON.stringify([...files.keys()]) },
});

const quality = { params: { [constants.BROTLI_PARAM_QUALITY]: flags.quick ? 5 : 11 } };
const codings = {
  plain: (bytes) => bytes,
  gzip: (bytes) => gzipSync(bytes, { level: 9 }),
  br: (bytes) => brotliCompressSync(bytes, quality),
};
for (const [coding, encode] of Object.entries(codings)) {
  rmSync(join(flags.out, coding), { recursive: true, force: true });
  for (const [path, bytes] of files) {
    const encoded = encode(bytes);
    if (coding !== 'plain' && encoded.length > bytes.length * 0.9) continue;
    const target = join(flags.out, coding, path);
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, encoded);
  }
}
writeFileSync(join(flags.out, 'index.txt'), [...files].map(([path, bytes]) => `${digest(bytes)} ${path}\n`).join(''));
