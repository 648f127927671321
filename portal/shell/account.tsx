import { useMutation } from '@tanstack/react-query';
import { ChevronsUpDown } from 'lucide-react';
import { useState } from 'react';
import { Button, Header, Menu, MenuItem, MenuSection, MenuTrigger, Popover, Separator } from 'react-aria-components';
import { useLocation } from 'wouter';
import type { Session } from '../../client/index.ts';
import { Avatar } from '../ui/badge.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { ErrorNote } from '../ui/states.tsx';
import { useActAs } from './sample.tsx';
import { signOut, useCaller } from './session.ts';
import { applyTheme, savedTheme, THEMES, type Theme } from './theme.ts';

export function Account({ session }: { session: Session }) {
  const { name, roles } = useCaller();
  const [, go] = useLocation();
  const [theme, setTheme] = useState(savedTheme);
  const [choosing, setChoosing] = useState(false);
  const leave = useMutation({ mutationFn: signOut });

  function choose(chosen: Theme) {
    applyTheme(chosen);
    setTheme(chosen);
  }

  return (
    <>
      <MenuTrigger>
        <Button className="account">
          <span className="unseen">Account: </span>
          <Avatar name={name} />
          <span className="who">
            <strong>{name}</strong>
            <small>{session.actingFor ? 'Sample person' : roles.join(', ')}</small>
          </span>
          <ChevronsUpDown />
        </Button>
        <Popover className="popover">
          <Menu className="menu">
            <MenuSection selectionMode="single" selectedKeys={[theme]}>
              <Header>Colours</Header>
              {Object.entries(THEMES).map(([id, label]) => (
                <MenuItem key={id} id={id} onAction={() => choose(id as Theme)}>
                  {label}
                </MenuItem>
              ))}
            </MenuSection>
            <Separator />
            <MenuItem onAction={() => go('/delegations')}>Delegate while I am away…</MenuItem>
            {Boolean(session.samplePeople?.length) && (
              <MenuItem onAction={() => setChoosing(true)}>Act as a sample person…</MenuItem>
            )}
            <MenuItem onAction={() => leave.mutate()}>Sign out</MenuItem>
          </Menu>
        </Popover>
      </MenuTrigger>
      {choosing && <ActAs session={session} onClose={() => setChoosing(false)} />}
      {leave.error && (
        <Dialog title="You are still signed in" onClose={leave.reset}>
          <ErrorNote error={leave.error} onRetry={() => leave.mutate()} />
        </Dialog>
      )}
    </>
  );
}

function ActAs({ session, onClose }: { session: Session; onClose(): void }) {
  const [path] = useLocation();
  const act = useActAs(path === '/ask' ? path : '/inbox');
  const others = session.samplePeople?.filter(({ id }) => id !== session.actingFor);
  return (
    <Dialog title="Act as a sample person" onClose={onClose}>
      <p className="muted">
        These people are fictional. Start a mission as one, then approve it as their manager. This is possible only in
        development.
      </p>
      <ErrorNote error={act.error} />
      <div className="people">
        {session.actingFor && (
          <Button className="person" onPress={() => act.mutate(null)}>
            <Avatar name="Me" />
            <strong>Myself again</strong>
          </Button>
        )}
        {others?.map(({ id, name, title, roles }) => (
          <Button key={id} className="person" onPress={() => act.mutate(id)}>
            <Avatar name={name} />
            <span className="who">
              <strong>{name}</strong>
              <small>{[title, ...roles].filter(Boolean).join(' · ')}</small>
            </span>
          </Button>
        ))}
      </div>
    </Dialog>
  );
}
