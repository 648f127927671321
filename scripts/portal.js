import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { portalFingerprint, ROOT } from './sources.js';

const BUILT = join(ROOT, 'dist/portal');
const STAMP = join(BUILT, '.sources');
/** What PDF.js fetches by name when a file needs it: character maps, fonts and a decoder, each with its licence. */
const PDF_DATA = { cmaps: /./, standard_fonts: /./, wasm: /nowasm|OPENJPEG/ };

/** Builds into the folder `draft` and moves that to dist/portal, unless nothing that it reads has changed. */
export async function buildPortal(draft) {
  const fingerprint = portalFingerprint();
  if (fs.existsSync(STAMP) && fs.readFileSync(STAMP, 'utf8') === fingerprint) return;

  // Vite would otherwise inherit the caller's NODE_ENV, and bundle React's development build.
  process.env.NODE_ENV = 'production';
  const { build } = await import('vite');
  await build({
    configFile: false,
    root: join(ROOT, 'portal'),
    base: '/portal/',
    logLevel: 'error',
    build: {
      outDir: draft,
      // The content security policy does not allow fonts as data: URLs.
      assetsInlineLimit: 0,
      // The oldest browsers with light-dark() and CSS nesting, which the style sheets use.
      target: ['chrome123', 'firefox120', 'safari17.5'],
      license: { fileName: 'licenses.md' },
      reportCompressedSize: false,
    },
  });

  for (const [folder, wanted] of Object.entries(PDF_DATA)) {
    const from = join(ROOT, 'node_modules/pdfjs-dist', folder);
    fs.cpSync(from, join(draft, 'pdf'), {
      recursive: true,
      filter: (path) => path === from || wanted.test(basename(path)),
    });
  }
  for (const name of fs.readdirSync(join(draft, 'assets')).filter((each) => /\.(m?js|css)$/.test(each))) {
    const file = join(draft, 'assets', name);
    fs.writeFileSync(`${file}.gz`, gzipSync(fs.readFileSync(file)));
  }
  fs.writeFileSync(join(draft, '.sources'), fingerprint);
  fs.rmSync(BUILT, { recursive: true, force: true });
  fs.renameSync(draft, BUILT);
}
