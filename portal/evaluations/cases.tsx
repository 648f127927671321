import { useState } from 'react';
import { Link } from 'wouter';
import type { SavedCase } from '../../client/index.ts';
import { godwit, useAction, usePaged } from '../connection.ts';
import type { Props } from '../mission/control-dialogs.tsx';
import { isStaff } from '../rules/rights.ts';
import { useCaller } from '../shell/session.ts';
import { announce } from '../ui/announcement.tsx';
import { Button } from '../ui/button.tsx';
import { FormDialog, RemovalDialog } from '../ui/dialog.tsx';
import { Text } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Empty, PagedList } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { Value } from '../ui/value.tsx';

export function SavedCases() {
  const [nameOf, mayRemove] = [useNames(), isStaff(useCaller())];
  const [removing, setRemoving] = useState<SavedCase>();
  const query = usePaged(['cases'], (cursor) => godwit.cases.list({ cursor, limit: 30 }));
  const empty = (
    <Empty title="No saved cases">
      Open <Link href="/missions?status=completed">a mission that has ended</Link>, and choose Save as a case among its
      actions.
    </Empty>
  );
  return (
    <>
      <PagedList query={query} what="cases" className="records card" empty={empty}>
        {(saved) => (
          <li key={saved.id}>
            <div className="row spread">
              <Link href={`/missions/${saved.missionId}`} className="text">
                {saved.name}
              </Link>
              {mayRemove && (
                <Button aria-label={`Remove ${saved.name}`} onPress={() => setRemoving(saved)}>
                  Remove…
                </Button>
              )}
            </div>
            {saved.expect && <Value of={saved.expect} />}
            <small>
              <code>godwit eval --set {saved.set}</code> · {saved.agent} · {nameOf(saved.by)} ·{' '}
              <Time at={saved.createdAt} />
            </small>
          </li>
        )}
      </PagedList>
      {removing && (
        <RemovalDialog
          title="Remove this case"
          verb="Remove it"
          act={() => godwit.cases.remove(removing.id)}
          done="The case has been removed."
          onClose={() => setRemoving(undefined)}
        >
          <p className="text">
            {removing.name} leaves the set {removing.set}. Its mission stays.
          </p>
        </RemovalDialog>
      )}
    </>
  );
}

export function SaveCaseDialog({ mission, onClose }: Props) {
  const [name, setName] = useState('');
  const [set, setSet] = useState(mission.agent);
  const [texts, setTexts] = useState('');
  const [judge, setJudge] = useState('');
  const contains = texts.split('\n').flatMap((line) => line.trim() || []);
  const expect = { ...(contains.length > 0 && { contains }), ...(judge.trim() && { judge: judge.trim() }) };
  const request = {
    missionId: mission.id,
    name: name.trim(),
    set: set.trim(),
    ...(Object.keys(expect).length > 0 && { expect }),
  };
  const action = useAction(
    () => godwit.cases.save(request),
    (saved) => {
      announce(`Saved. Run it with: godwit eval --set ${saved.set}`);
      onClose();
    },
  );
  const fault = /^[\w-]*$/.test(set.trim()) ? undefined : 'Use only letters, digits, "_" and "-".';
  return (
    <FormDialog
      title="Save as a case"
      submit="Save"
      action={action}
      onSubmit={() => !fault && action.mutate()}
      onClose={onClose}
    >
      <p className="muted">
        An evaluation checks that a changed agent makes the same effects and asks for the same approvals. The case lasts
        as long as this mission does.
      </p>
      <Text
        label="Name"
        hint="What it shows, such as: refund above the limit."
        isRequired
        maxLength={200}
        value={name}
        onChange={setName}
      />
      <Text
        label="Set"
        hint="The cases of a set are run together."
        isRequired
        maxLength={64}
        fault={fault}
        value={set}
        onChange={setSet}
      />
      <Text
        label="The result must contain"
        hint="One text on each line."
        optional
        lines={2}
        value={texts}
        onChange={setTexts}
      />
      <Text
        label="A model must find that"
        hint="Such as: it names the amount."
        optional
        lines={2}
        value={judge}
        onChange={setJudge}
      />
    </FormDialog>
  );
}
