import { Paperclip } from 'lucide-react';
import type { FileRef } from '../../client/index.ts';
import { sizeOf, urlOf } from '../rules/files.ts';

export function FileLink({ file }: { file: FileRef }) {
  return (
    <span className="file">
      <Paperclip />
      <span>
        <a href={urlOf(file)} download>
          <bdi>{file.name}</bdi>
        </a>{' '}
        <small>{sizeOf(file.size)}</small>
      </span>
    </span>
  );
}

export function FileLinks({ files }: { files: FileRef[] }) {
  if (files.length === 0) return null;
  return (
    <ul className="stack tight">
      {files.map((file) => (
        <li key={file.$file}>
          <FileLink file={file} />
        </li>
      ))}
    </ul>
  );
}
