import { createContext, useEffect, useRef, useState } from 'react';
import { ApiError, ConnectionError, type FileRef, type Session } from '../../client/index.ts';
import { queries, SESSION } from '../connection.ts';
import { UPLOAD } from '../rules/draft.ts';
import { type FileRules, whyRefused } from '../rules/files.ts';
import { sayError } from '../ui/states.tsx';

/** A file that was chosen, and is not stored yet. */
export interface Upload {
  name: string;
  /** How much has been sent, from 0 to 1. */
  share: number;
  fault?: string;
  retry?(): void;
}

export interface Uploads {
  byToken: Record<string, Upload>;
  /** Returns the token that stands for the file in a draft. */
  start(file: File, rules: FileRules): string;
  cancel(token: string): void;
}

export const UploadsContext = createContext<Uploads | undefined>(undefined);

/** The uploads of one form. They belong to the form and not to a field, since fields move when a list changes. */
export function useUploads(onStored: (token: string, file: FileRef) => void): Uploads {
  const [byToken, setByToken] = useState<Uploads['byToken']>({});
  const { current: running } = useRef(new Map<string, AbortController>());
  useEffect(() => () => running.forEach((each) => void each.abort()), [running]);

  function start(file: File, rules: FileRules): string {
    const token = UPLOAD + running.size;
    const controller = new AbortController();
    running.set(token, controller);
    const show = (state: Partial<Upload>) =>
      setByToken((all) => ({ ...all, [token]: { name: file.name, share: 0, ...state } }));
    function attempt() {
      show({});
      send(file, (share) => show({ share }), controller.signal).then(
        (stored) => onStored(token, stored),
        (error) => show({ fault: sayError(error), retry: attempt }),
      );
    }
    const fault = whyRefused(file, rules);
    if (fault) show({ fault });
    else attempt();
    return token;
  }

  return { byToken, start, cancel: (token) => running.get(token)?.abort() };
}

/** Not through the client, since `fetch` does not report an upload's progress. */
function send(file: File, onProgress: (share: number) => void, signal: AbortSignal): Promise<FileRef> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open('POST', `/v1/files?${new URLSearchParams({ name: file.name })}`);
    request.responseType = 'json';
    request.setRequestHeader('content-type', file.type || 'application/octet-stream');
    request.setRequestHeader('x-csrf-token', queries.getQueryData<Session>(SESSION)?.csrfToken ?? '');
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    request.onerror = () => reject(new ConnectionError('No reply.'));
    request.onload = () => {
      const { status, response } = request;
      if (status === 201) return resolve(response);
      if (status === 401 || status === 403) void queries.invalidateQueries({ queryKey: SESSION });
      if (response?.code) return reject(new ApiError(response));
      reject(
        status === 413
          ? new Error('A proxy in front of Godwit refused it as too large.')
          : new ConnectionError('No reply.'),
      );
    };
    signal.addEventListener('abort', () => request.abort());
    request.send(file);
  });
}
