import { ChevronLeft, ChevronRight } from 'lucide-react';
import { GlobalWorkerOptions, getDocument, type PDFDocumentProxy } from 'pdfjs-dist/legacy/build/pdf.mjs';
import workerUrl from 'pdfjs-dist/legacy/build/pdf.worker.min.mjs?url';
import { useEffect, useRef, useState } from 'react';
import { urlOf } from '../rules/files.ts';
import { Button } from '../ui/button.tsx';
import { Loading } from '../ui/states.tsx';
import type { ViewerProps } from './preview.tsx';

GlobalWorkerOptions.workerSrc = workerUrl;

/** The longest side of a drawn page, whatever size the page claims. */
const MAX_PIXELS = 4000;
const DATA = '/portal/pdf/';
/** The content security policy allows no WebAssembly, so scans are decoded in JavaScript. */
const OPTIONS = { cMapUrl: DATA, standardFontDataUrl: DATA, wasmUrl: DATA, useWasm: false, disableRange: true };

/** Draws a PDF a page at a time. It has no layer for links, forms or scripts. */
export default function Pdf({ file, zoomed, frame, onError }: ViewerProps) {
  const [pdf, setPdf] = useState<PDFDocumentProxy>();
  const [number, setNumber] = useState(1);
  const url = urlOf(file);

  useEffect(() => {
    const task = getDocument({ url, ...OPTIONS });
    task.promise.then(setPdf, (error) => task.destroyed || onError(whyNotShown(error)));
    return () => void task.destroy();
  }, [url, onError]);

  if (!pdf) return <Loading what="the file" />;
  const turn = (by: number) => setNumber(Math.min(Math.max(number + by, 1), pdf.numPages));
  return (
    <>
      {pdf.numPages > 1 && (
        <div className="row spread">
          <Button look="quiet" aria-label="Previous page" onPress={() => turn(-1)}>
            <ChevronLeft />
          </Button>
          <span role="status">
            Page {number} of {pdf.numPages}
          </span>
          <Button look="quiet" aria-label="Next page" onPress={() => turn(1)}>
            <ChevronRight />
          </Button>
        </div>
      )}
      {frame(<PdfPage key={`${number} ${zoomed}`} pdf={pdf} number={number} onError={onError} />)}
    </>
  );
}

function PdfPage({ pdf, number, onError }: { pdf: PDFDocumentProxy; number: number } & Pick<ViewerProps, 'onError'>) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [text, setText] = useState<string>();

  useEffect(() => {
    const left = new AbortController();
    async function draw() {
      const page = await pdf.getPage(number);
      if (left.signal.aborted || !canvas.current) return;
      const { width, height } = page.getViewport({ scale: 1 });
      // Twice the shown size at least, for a window that grows. Much more would make small print coarse.
      const wanted = (canvas.current.clientWidth * Math.max(devicePixelRatio, 2)) / width;
      const viewport = page.getViewport({ scale: Math.min(wanted, MAX_PIXELS / Math.max(width, height)) });
      Object.assign(canvas.current, { width: viewport.width, height: viewport.height });
      const task = page.render({ canvas: canvas.current, viewport });
      left.signal.addEventListener('abort', () => task.cancel());
      await task.promise;
      // The text is for screen readers only, so the page is shown without it if need be.
      const { items } = await page.getTextContent().catch(() => ({ items: [] }));
      setText(items.map((item) => ('str' in item ? item.str : '')).join(' '));
    }
    draw().catch((error) => left.signal.aborted || onError(whyNotShown(error)));
    return () => left.abort();
  }, [pdf, number, onError]);

  return (
    <>
      <canvas ref={canvas} role="img" aria-label={`Page ${number}`} aria-busy={text === undefined} />
      <figcaption className="unseen">{text}</figcaption>
    </>
  );
}

function whyNotShown({ name }: Error): string {
  return name === 'PasswordException' ? 'This PDF needs a password.' : 'This PDF cannot be shown here.';
}
