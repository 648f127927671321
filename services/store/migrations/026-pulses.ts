export const pulses = [
  // A worker's sign of life, which it renews each second. `id` is its identity in Temporal, and `missions` are those that
  // it has activities of. `calls` is JSON. Nothing here is indexed but the key, so that a renewal stays on its page.
  `create table pulses (
    id text primary key,
    missions text[] not null,
    calls text not null,
    seen_at timestamptz not null default now(),
    checked_at timestamptz
  ) with (fillfactor = 20)`,

  // The missions whose streamed text someone is reading. Unlogged, since readers renew their rows.
  `create unlogged table watched (
    mission_id text primary key references missions on delete cascade,
    until timestamptz not null
  )`,
];
