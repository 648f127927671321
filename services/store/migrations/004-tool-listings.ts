export const toolListings = [
  // What each MCP server last offered, so that a worker can start while the server is down.
  'create table tool_listings (server text primary key, body text not null)',
];
