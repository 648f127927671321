import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { useLocation, useSearchParams } from 'wouter';
import type { SignInError } from '../../client/index.ts';
import { godwit } from '../connection.ts';
import icon from '../icon.svg';
import { returnPath } from '../rules/return-path.ts';
import { Button } from '../ui/button.tsx';
import { Form, Text } from '../ui/fields.tsx';
import { Notice } from '../ui/states.tsx';
import { type PageSession, switchSession } from './session.ts';

const ERRORS: Record<SignInError | 'ticket', string> = {
  denied: 'The sign-in was declined. Try again, or ask an admin whether you have access.',
  expired: 'The sign-in took too long, or was begun in another browser. Try again.',
  no_access: 'Your account has no place in Godwit. Ask an admin to add you.',
  too_many_groups:
    'You are in too many groups for the provider to list, so Godwit cannot tell your roles. Ask an admin to have it send only the groups that Godwit uses.',
  unavailable: 'The sign-in provider is out of reach. Try again shortly.',
  failed: "The sign-in failed. Try again; if it keeps failing, an admin will find the cause in Godwit's log.",
  ticket: 'That link no longer works. Use the key that was printed with it, or start Godwit again for a new link.',
};

export function SignInPage({ provider, ended }: PageSession) {
  const [path] = useLocation();
  const [search] = useSearchParams();
  const [key, setKey] = useState('');
  const start = useMutation({ mutationFn: () => godwit.session.start({ key }), onSuccess: switchSession });
  const code = search.get('error');
  const failure = code && (new Map(Object.entries(ERRORS)).get(code) ?? ERRORS.failed);
  const next = `/portal${returnPath(path, location.search, '/')}`;

  return (
    <main className="sign-in">
      <title>Sign in · Godwit</title>
      <div className="card stack roomy">
        <img src={icon} alt="" width={44} height={44} />
        <div>
          <h1>Sign in to Godwit</h1>
          <p className="muted">Ask for what you need, and decide what is asked of you.</p>
        </div>
        {failure && start.isIdle && <Notice tone="bad">{failure}</Notice>}
        {ended && !failure && (
          <Notice tone="warn">
            Your session has ended, and nothing that you sent since was recorded. Sign in to go back to where you were.
          </Notice>
        )}
        {provider && (
          <>
            <a className="button primary" href={`${provider.url}?${new URLSearchParams({ next })}`}>
              Continue with {provider.name}
            </a>
            <p className="divider">or</p>
          </>
        )}
        <Form onSubmit={() => start.mutate()}>
          <Text
            label="Key"
            type="password"
            autoComplete="current-password"
            hint="An admin can make one for you."
            fault={start.error?.message}
            isRequired
            value={key}
            onChange={(typed) => {
              setKey(typed);
              start.reset();
            }}
          />
          <Button type="submit" look={provider ? undefined : 'primary'} isPending={start.isPending}>
            Sign in
          </Button>
        </Form>
      </div>
    </main>
  );
}
