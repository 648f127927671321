import { ZoomIn, ZoomOut } from 'lucide-react';
import { lazy, type ReactNode, Suspense, useState } from 'react';
import type { FileRef } from '../../client/index.ts';
import { previewOf, sizeOf, urlOf } from '../rules/files.ts';
import { Button } from '../ui/button.tsx';
import { Select } from '../ui/fields.tsx';
import { Loading, Notice } from '../ui/states.tsx';
import { FileLink } from './link.tsx';

/** A larger file is fetched only on request. */
const AUTOMATIC_BYTES = 20 * 2 ** 20;

export interface ViewerProps {
  file: FileRef;
  zoomed: boolean;
  /** Puts the picture in its scrolling frame. */
  frame(picture: ReactNode): ReactNode;
  onError(why: string): void;
}

// PDF.js is larger than the rest of the portal. After an upgrade, a page that was left open can no longer load it.
const Pdf = lazy(() =>
  import('./pdf.tsx').catch(() => ({
    default: (_props: ViewerProps) => <Notice tone="warn">The viewer could not be loaded. Reload the page.</Notice>,
  })),
);

/** Shows one of some PDFs and images at a time. Each is drawn as a picture, so nothing in it runs. */
export function Preview({ files }: { files: FileRef[] }) {
  const [chosen, choose] = useState<string>();
  const file = files.find(({ $file }) => $file === chosen) ?? files[0];
  if (!file) return null;
  return (
    <section className="card stack preview" aria-label="Preview">
      {files.length > 1 && (
        <Select
          label={`Showing one of ${files.length} files`}
          options={files.map(({ $file, name }) => [$file, name])}
          value={file.$file}
          onChange={choose}
        />
      )}
      <Viewer key={file.$file} file={file} />
    </section>
  );
}

function Viewer({ file }: { file: FileRef }) {
  const [wanted, setWanted] = useState(file.size <= AUTOMATIC_BYTES);
  const [zoomed, setZoomed] = useState(false);
  const [fault, setFault] = useState<string>();
  const Shown = previewOf(file) === 'pdf' ? Pdf : Picture;
  const frame = (picture: ReactNode) => (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <figure className={zoomed ? 'sheet zoomed' : 'sheet'} tabIndex={0} aria-label={file.name}>
      {picture}
    </figure>
  );

  return (
    <>
      <div className="row spread">
        <FileLink file={file} />
        {wanted && !fault && (
          <Button look="quiet" aria-label={zoomed ? 'Zoom out' : 'Zoom in'} onPress={() => setZoomed(!zoomed)}>
            {zoomed ? <ZoomOut /> : <ZoomIn />}
          </Button>
        )}
      </div>
      {fault ? (
        <Notice tone="warn">{fault} Download it to read it.</Notice>
      ) : wanted ? (
        <Suspense fallback={<Loading what="the file" />}>
          <Shown file={file} zoomed={zoomed} frame={frame} onError={setFault} />
        </Suspense>
      ) : (
        <Button onPress={() => setWanted(true)}>Show it ({sizeOf(file.size)})</Button>
      )}
    </>
  );
}

function Picture({ file, frame, onError }: ViewerProps) {
  return frame(<img src={urlOf(file)} alt={file.name} onError={() => onError('This image cannot be shown here.')} />);
}
