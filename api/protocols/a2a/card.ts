import { Problem } from '../../../domain/base/problem.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import { type Manifest, mayStart } from '../../../domain/mission/manifest.ts';
import { listPublished } from '../../../services/store/deployment/manifests.ts';
import type { Services } from '../../services.ts';
import { takesText } from './input.ts';

/** The card as JSON. Anyone learns how to call the agent, and only someone who may start it learns what it does. */
export async function readCard({ db, auth }: Services, base: string, agent: string, caller: Caller | undefined) {
  const { manifest } = (await listPublished(db, agent)).find(({ current }) => current) ?? {};
  if (!manifest || manifest.specialist) throw new Problem('not_found', `There is no agent ${agent}.`);
  const isKnown = caller !== undefined && mayStart(caller, manifest);
  const description = (isKnown && manifest.description) || `The agent ${agent}.`;
  const issuer = auth.oidc?.audience && auth.oidc.issuer.replace(/\/$/, '');
  const securitySchemes = {
    key: { httpAuthSecurityScheme: { scheme: 'Bearer', description: 'A Godwit API key.' } },
    ...(issuer && {
      token: { openIdConnectSecurityScheme: { openIdConnectUrl: `${issuer}/.well-known/openid-configuration` } },
    }),
  };
  const modes = ['text/plain', 'application/json'];
  return {
    name: agent,
    description,
    version: manifest.version,
    supportedInterfaces: [{ url: `${base}/a2a/${agent}`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming: true, pushNotifications: false, extendedAgentCard: true },
    securitySchemes,
    securityRequirements: Object.keys(securitySchemes).map((name) => ({ schemes: { [name]: { list: [] } } })),
    defaultInputModes: modes,
    defaultOutputModes: modes,
    skills: [{ id: agent, name: agent, description: isKnown ? describeSkill(manifest) : description, tags: [agent] }],
  };
}

function describeSkill(manifest: Manifest): string {
  const how = takesText(manifest) ? 'Say what you need.' : `Send data that fits ${JSON.stringify(manifest.input)}`;
  return `${manifest.description} ${how}`.trim();
}
