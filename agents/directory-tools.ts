import { DirectoryGraph, DirectorySearch, type Entity, type Graph } from '../domain/directory.ts';
import { declareTool } from './tool.ts';

export const directorySearch = declareTool<typeof DirectorySearch, { items: Entity[] }>({
  name: 'directory_search',
  description: "Find people, teams, sites and services in the company's directory, best match first.",
  input: DirectorySearch,
  effect: 'read',
});

export const directoryGraph = declareTool<typeof DirectoryGraph, Graph>({
  name: 'directory_graph',
  description:
    'Read what a person, team, site or service is linked to: managers and reports, teams and members, owners, ' +
    'dependencies and sites. Give the id and kind that directory_search returned.',
  input: DirectoryGraph,
  effect: 'read',
});
