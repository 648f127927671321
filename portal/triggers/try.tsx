import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { godwit } from '../connection.ts';
import { Button } from '../ui/button.tsx';
import { Form, Text } from '../ui/fields.tsx';
import { Card } from '../ui/page.tsx';
import { ErrorNote, Loading, Notice } from '../ui/states.tsx';
import { Items } from './items.tsx';

export function TryBody({ name }: { name: string }) {
  const [text, setText] = useState('');
  const [lines, setLines] = useState('');
  const trial = useMutation({ mutationFn: async () => godwit.triggers.try(name, { text, headers: toHeaders(lines) }) });
  return (
    <Card title="Try a body">
      <Form onSubmit={trial.mutate}>
        <Text
          label="Body"
          hint="JSON, as the sender would post it."
          lines={5}
          code
          isRequired
          value={text}
          onChange={setText}
        />
        <Text
          label="Headers"
          hint="One on each line, such as X-GitHub-Event: issues. No signature is needed."
          optional
          lines={1}
          code
          value={lines}
          onChange={setLines}
        />
        <ErrorNote error={trial.error} />
        <div>
          <Button type="submit">Try it</Button>
        </div>
      </Form>
      {trial.isPending && <Loading what="the outcome" />}
      {trial.data && (
        <>
          <Notice tone="info">Nothing was done. This is what a delivery would give.</Notice>
          <Items items={trial.data.items} />
        </>
      )}
    </Card>
  );
}

function toHeaders(lines: string): Record<string, string> {
  const pairs = lines
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => {
      const [, name, value = ''] = /^\s*([\w-]+):(.*)$/.exec(line) ?? [];
      if (!name) throw new Error(`Write each header as Name: value, unlike “${line}”.`);
      return [name, value.trim()];
    });
  return Object.fromEntries(pairs);
}
