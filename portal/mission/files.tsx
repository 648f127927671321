import type { Mission } from '../../client/index.ts';
import { godwit, usePaged } from '../connection.ts';
import { FileLinks } from '../files/link.tsx';
import { Card } from '../ui/page.tsx';
import { More } from '../ui/states.tsx';

const PAGE = 10;

/** Read again whenever the status changes, and while the mission runs. */
export function MissionFiles({ mission: { id, status } }: { mission: Mission }) {
  const files = usePaged(['files', id, status], (cursor) => godwit.files.list(id, { cursor, limit: PAGE }), {
    live: status === 'running',
  });
  if (!files.data?.length) return null;
  return (
    <Card title="Files">
      <FileLinks files={files.data} />
      <More of={files} />
    </Card>
  );
}
