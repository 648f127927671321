import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { toMs } from '../../domain/base/duration.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { Problem } from '../../domain/base/problem.ts';
import { readClaims, TooManyGroups } from '../../domain/identity/auth.ts';
import type { SignInError } from '../../domain/identity/session.ts';
import type { Provider } from '../../services/identity/oidc.ts';
import { isOutage } from '../../services/store/db/errors.ts';
import { openSession } from '../auth/auth.ts';
import { baseUrl, cookieOf } from '../auth/cookies.ts';
import { identifyClaimed } from '../auth/credentials.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Sign-in');
const schema = { security: [], response: { 303: z.undefined().describe('Sends the browser on') } };

const HOME = '/portal/';
/** Time to sign in at the provider, with a password and a second factor. */
const TIME_ALLOWED_MS = toMs('15m');
/** Escaped and encoded, it must fit in a cookie of 4 KB. */
const MAX_NEXT_LENGTH = 800;

/** A sign-in in progress. It is kept in a cookie, so any API process can finish what another began. */
const PendingSignIn = z.object({ state: z.string(), nonce: z.string(), verifier: z.string(), next: z.string() });

export function oidcRoutes(app: Api, services: Services): void {
  const callbackUrl = (request: FastifyRequest) => `${baseUrl(services, request)}/v1/session/oidc/callback`;
  // One cookie per sign-in, so that sign-ins in several tabs do not overwrite each other.
  const cookieFor = (request: FastifyRequest, state: string) =>
    cookieOf(services, request, `sign-in-${state.replace(/\W/g, '').slice(0, 8)}`);

  app.get(
    '/session/oidc',
    operation('beginProviderSignIn', 'Send a browser to the OpenID Connect provider', {
      ...schema,
      querystring: z.object({ next: z.string().optional().describe('The page of the portal to come back to.') }),
    }),
    async (request, reply) => {
      const [provider, next] = [providerOf(services), portalPage(request.query.next)];
      try {
        const { url, challenge } = await provider.begin(callbackUrl(request));
        const pending = Buffer.from(new URLSearchParams({ ...challenge, next }).toString()).toString('base64url');
        cookieFor(request, challenge.state).set(reply, pending, TIME_ALLOWED_MS);
        return reply.redirect(url.href, 303);
      } catch (error) {
        return fail(reply, causeOf(error, request), next);
      }
    },
  );

  app.get(
    '/session/oidc/callback',
    operation('finishProviderSignIn', 'Where the provider sends a browser back', schema),
    async (request, reply) => {
      const provider = providerOf(services);
      const returnedTo = new URL(callbackUrl(request) + request.url.replace(/^[^?]*/, ''));
      const cookie = cookieFor(request, returnedTo.searchParams.get('state') ?? '');
      const kept = new URLSearchParams(Buffer.from(cookie.value ?? '', 'base64url').toString());
      const pending = PendingSignIn.safeParse(Object.fromEntries(kept)).data;
      if (!pending) return fail(reply, 'expired', HOME);
      cookie.clear(reply);
      const next = portalPage(pending.next);
      if (returnedTo.searchParams.get('error') === 'access_denied') return fail(reply, 'denied', next);

      try {
        const claimed = readClaims(provider.settings, await provider.finish(returnedTo, pending));
        // Store the directory's id, so that the session stays this person's if their address is reassigned.
        const { subject } = (await identifyClaimed(services, provider, claimed)).caller;
        const { issuer } = provider.settings;
        await openSession(services, reply, () => ({ kind: 'provider', issuer, ...claimed, subject }));
        return reply.redirect(next, 303);
      } catch (error) {
        return fail(reply, causeOf(error, request), next);
      }
    },
  );
}

/** Accepts only a page of the portal, to prevent an open redirect. */
export function portalPage(next = HOME): string {
  const here = 'http://godwit.invalid';
  if (!URL.canParse(next, here)) return HOME;
  const { origin, pathname, search, hash } = new URL(next, here);
  const page = pathname + search + hash;
  return origin === here && page.startsWith(HOME) && page.length <= MAX_NEXT_LENGTH ? page : HOME;
}

function providerOf({ provider }: Services): Provider {
  if (!provider) throw new Problem('not_found', 'No sign-in provider is configured: see auth.oidc.');
  return provider;
}

function fail(reply: FastifyReply, error: SignInError, next: string): FastifyReply {
  return reply.redirect(`/portal/sign-in?${new URLSearchParams({ error, ...(next !== HOME && { next }) })}`, 303);
}

/** Logs the messages alone: the error itself may hold the provider's reply, and so its tokens. */
function causeOf(error: unknown, { log }: FastifyRequest): SignInError {
  const { cause, error: code, error_description: description } = Object(error);
  const reasons = [messageOf(error), cause instanceof Error && cause.message, code, description];
  log.warn({ reason: reasons.filter(Boolean).join(': ') }, 'a sign-in through the provider failed');
  if (error instanceof TooManyGroups) return 'too_many_groups';
  if (error instanceof Problem) return error.code === 'unavailable' ? 'unavailable' : 'no_access';
  return isOutage(error) ? 'unavailable' : 'failed';
}
