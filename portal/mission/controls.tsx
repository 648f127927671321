import { ChevronDown } from 'lucide-react';
import { useState } from 'react';
import { Menu, MenuItem, MenuTrigger, Popover } from 'react-aria-components';
import type { Mission } from '../../client/index.ts';
import { useAgents } from '../connection.ts';
import { SaveCaseDialog } from '../evaluations/cases.tsx';
import { whyNot } from '../rules/rights.ts';
import { useCaller } from '../shell/session.ts';
import { Button } from '../ui/button.tsx';
import { CancelDialog, ForkDialog, MigrateDialog, PauseDialog, ResumeDialog } from './control-dialogs.tsx';
import { EraseDialog } from './erasure.tsx';
import { LabelDialog } from './label-dialog.tsx';

const CONTROLS = {
  pause: { name: 'Pause', does: 'Start no more steps for now.', Dialog: PauseDialog },
  resume: { name: 'Resume', does: 'Let it go on.', Dialog: ResumeDialog },
  cancel: { name: 'Cancel', does: 'Stop, and undo what can be undone.', Dialog: CancelDialog },
  fork: { name: 'Fork', does: 'Start another that reuses these steps.', Dialog: ForkDialog },
  migrate: { name: 'Migrate', does: 'Move it to another version of its agent.', Dialog: MigrateDialog },
  label: { name: 'Label', does: 'Add a label to find it by.', Dialog: LabelDialog },
  save: { name: 'Save as a case', does: 'Try changes to its agent on it.', Dialog: SaveCaseDialog },
  erase: { name: 'Erase', does: 'Delete it everywhere, for good.', Dialog: EraseDialog },
};
type Name = keyof typeof CONTROLS;

export function Controls({ mission }: { mission: Mission }) {
  const caller = useCaller();
  const agents = useAgents().data;
  const [open, setOpen] = useState<Name>();
  const Dialog = open && CONTROLS[open].Dialog;
  return (
    <>
      <MenuTrigger>
        <Button>
          Actions
          <ChevronDown />
        </Button>
        <Popover className="popover" placement="bottom end">
          <Menu className="menu">
            {(Object.keys(CONTROLS) as Name[]).map((control) => {
              const { name, does } = CONTROLS[control];
              const refusal = whyNot(control, caller, mission, agents);
              return (
                <MenuItem
                  key={control}
                  textValue={name}
                  isDisabled={Boolean(refusal)}
                  onAction={() => setOpen(control)}
                >
                  <strong>{name}…</strong>
                  <small>{refusal ?? does}</small>
                </MenuItem>
              );
            })}
          </Menu>
        </Popover>
      </MenuTrigger>
      {Dialog && <Dialog mission={mission} onClose={() => setOpen(undefined)} />}
    </>
  );
}
