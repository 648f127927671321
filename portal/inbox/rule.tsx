import type { Wait } from '../../client/index.ts';
import { approverName, barReason, capital, ownerNames } from '../rules/words.ts';
import { Badge } from '../ui/badge.tsx';
import { useNames } from '../ui/names.ts';
import { Truncated } from '../ui/value.tsx';

/** Which of a rule's entries are met, and who may not approve. */
export function Rule({ wait: { needs, barred = [] }, open }: { wait: Wait; open: boolean }) {
  const nameOf = useNames();
  return (
    <>
      {needs && (
        <section className="well" aria-label="Who must approve">
          <h3>A different person must approve for each</h3>
          <ul className="stack tight">
            {Object.entries(needs).map(([place, { from, owners, metBy }]) => (
              <li key={place} className="row spread">
                <span>
                  {capital(ownerNames(owners, nameOf) || 'someone who has left')}
                  {from === 'manager' && <small> (for the requester's manager)</small>}
                </span>
                <Badge tone={metBy ? 'good' : open ? 'warn' : 'plain'}>
                  {metBy ? `Approved by ${approverName(metBy, nameOf)}` : open ? 'Still needed' : 'Not given'}
                </Badge>
              </li>
            ))}
          </ul>
        </section>
      )}
      {open && barred.length > 0 && (
        <section className="well" aria-label="Who may not approve">
          <h3>Who may not approve</h3>
          <Truncated items={Object.entries(barred)} wrap={(parts) => <ul className="stack tight">{parts}</ul>}>
            {([place, bar]) => (
              <li key={place}>
                {nameOf(bar.subject)}, who {barReason(bar)}
              </li>
            )}
          </Truncated>
        </section>
      )}
    </>
  );
}
