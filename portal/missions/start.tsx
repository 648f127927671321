import { useState } from 'react';
import { Radio, RadioGroup } from 'react-aria-components';
import { Link, useLocation } from 'wouter';
import type { AgentSummary } from '../../domain/mission/manifest.ts';
import { godwit, useAction, useAgents } from '../connection.ts';
import { plain } from '../rules/words.ts';
import { useSampleStart } from '../shell/sample.tsx';
import { Button } from '../ui/button.tsx';
import { Form, Text } from '../ui/fields.tsx';
import { Card, Page } from '../ui/page.tsx';
import { useSchemaForm } from '../ui/schema-form.tsx';
import { ActionNote, Empty, Loaded } from '../ui/states.tsx';
import { useUrlState } from '../ui/url-state.ts';

export function StartPage() {
  const [address, change] = useUrlState();
  return (
    <Page
      title="Start a mission"
      about="Choose an agent, and tell it what you need."
      back={{ href: '/missions', name: 'Missions' }}
    >
      <Loaded query={useAgents()} what="agents">
        {(all) => {
          const agents = all.filter(({ current }) => current);
          const chosen = agents.find(({ name }) => name === address('agent')) ?? agents.find((each) => each.mayStart);
          if (!chosen) {
            return (
              <Empty title="There is no agent that you may start">
                Agents appear once a worker has published them. If others see some, ask an admin for access.
              </Empty>
            );
          }
          return (
            <div className="split">
              <RadioGroup
                aria-label="Agent"
                className="items card"
                value={chosen.name}
                onChange={(agent) => change({ agent })}
              >
                {agents.map(({ name, description }) => (
                  <Radio key={name} value={name} className="item">
                    <strong>{plain(name)}</strong>
                    <small className="clamp">{description}</small>
                  </Radio>
                ))}
              </RadioGroup>
              <StartForm key={chosen.name} agent={chosen} />
            </div>
          );
        }}
      </Loaded>
    </Page>
  );
}

function StartForm({ agent }: { agent: AgentSummary }) {
  const [, go] = useLocation();
  const form = useSchemaForm(agent.inputSchema);
  const sample = useSampleStart(agent.name);
  const whyNot = agent.mayStart ? sample.whyNot : "You may read this agent's missions, but not start one.";
  const [key, setKey] = useState('');
  const submit = useAction(
    (input: unknown, once) => godwit.missions.submit({ agent: agent.name, input, key: key || undefined }, once),
    ({ id, existing }) => existing || go(`/missions/${id}`),
  );
  return (
    <Card title={plain(agent.name)} aside={<small>Version {agent.version}</small>}>
      {agent.description && <p className="muted">{agent.description}</p>}
      {sample.guide}
      <Form onSubmit={() => !whyNot && !submit.isPending && form.check() && submit.mutate(form.value)}>
        {form.fields('Input', submit.error)}
        <Text
          label="Business key"
          optional
          hint="Such as an order number. An agent has one open mission for each key."
          maxLength={200}
          value={key}
          onChange={setKey}
        />
        <ActionNote of={submit} />
        {submit.data?.existing && (
          <p role="alert">
            Nothing was started: <Link href={`/missions/${submit.data.id}`}>a mission with this key</Link> is still
            open.
          </p>
        )}
        <div>
          <Button type="submit" look="primary" whyNot={whyNot} isPending={submit.isPending}>
            Start
          </Button>
        </div>
      </Form>
    </Card>
  );
}
