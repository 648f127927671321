import { Link, Redirect, Route, Switch } from 'wouter';
import { AskPage } from './ask/page.tsx';
import { AuditPage } from './audit/page.tsx';
import { BatchesPage, BatchPage } from './batches/page.tsx';
import { ChannelsPage } from './channels/page.tsx';
import { DelegationsPage } from './delegations/page.tsx';
import { EvaluationsPage } from './evaluations/page.tsx';
import { EvaluationPage } from './evaluations/report.tsx';
import { InboxPage } from './inbox/page.tsx';
import { KeysPage } from './keys/page.tsx';
import { DirectoryPage } from './knowledge/directory.tsx';
import { DocumentsPage } from './knowledge/documents.tsx';
import { MissionPage } from './mission/page.tsx';
import { MissionsPage } from './missions/page.tsx';
import { StartPage } from './missions/start.tsx';
import { OverviewPage } from './overview/page.tsx';
import { returnPath } from './rules/return-path.ts';
import { homeOf } from './rules/rights.ts';
import { SchedulePage, SchedulesPage } from './schedules/page.tsx';
import { Layout } from './shell/layout.tsx';
import { CallerContext, useCaller, useSessionQuery } from './shell/session.ts';
import { SignInPage } from './shell/sign-in.tsx';
import { TriggersPage } from './triggers/page.tsx';
import { Page } from './ui/page.tsx';
import { Empty, Loaded } from './ui/states.tsx';

/** The sign-in form renders in place of any page, without a redirect, so a link from a notification survives it. */
export function App() {
  return (
    <Loaded query={useSessionQuery()} what="Godwit" quietly>
      {(session) =>
        session.caller ? (
          <CallerContext key={`${session.caller.tenant} ${session.caller.subject}`} value={session.caller}>
            <Layout session={session}>
              <Pages />
            </Layout>
          </CallerContext>
        ) : (
          <SignInPage {...session} />
        )
      }
    </Loaded>
  );
}

function Pages() {
  const home = homeOf(useCaller());
  return (
    <Switch>
      <Route path="/ask" component={AskPage} />
      <Route path="/inbox/:id?">{({ id }) => <InboxPage id={id} />}</Route>
      <Route path="/delegations" component={DelegationsPage} />
      <Route path="/missions" component={MissionsPage} />
      <Route path="/missions/new" component={StartPage} />
      <Route path="/missions/batches" component={BatchesPage} />
      <Route path="/missions/batches/:id">{({ id }) => <BatchPage key={id} id={id} />}</Route>
      <Route path="/missions/:id">{({ id }) => <MissionPage key={id} id={id} />}</Route>
      <Route path="/overview" component={OverviewPage} />
      <Route path="/schedules" component={SchedulesPage} />
      <Route path="/schedules/:name">{({ name }) => <SchedulePage key={name} name={name} />}</Route>
      <Route path="/triggers/:name?">{({ name }) => <TriggersPage name={name} />}</Route>
      <Route path="/evaluations" component={EvaluationsPage} />
      <Route path="/evaluations/:id">{({ id }) => <EvaluationPage key={id} id={id} />}</Route>
      <Route path="/channels" component={ChannelsPage} />
      <Route path="/documents" component={DocumentsPage} />
      <Route path="/directory" component={DirectoryPage} />
      <Route path="/audit" component={AuditPage} />
      <Route path="/keys" component={KeysPage} />
      <Route path={/^\/(sign-in)?$/}>
        {() => <Redirect to={returnPath('/sign-in', location.search, home)} replace />}
      </Route>
      <Route>
        <Page title="Page not found">
          <Empty title="There is no page at this address">
            Check the link, or go to <Link href={home}>your home page</Link>.
          </Empty>
        </Page>
      </Route>
    </Switch>
  );
}
