// What runs at every step. Planning it costs more than running it, and a function's plans are kept even behind a
// pooling proxy.
export const functions = [
  `create function standing_of(mission missions) returns json language plpgsql stable as $$
  begin
    return json_build_object(
      'head', mission.head, 'pinned', mission.manifest, 'status', mission.status, 'budget', mission.budget::json,
      'usage', json_build_object(
        'modelCalls', mission.usage_model_calls, 'toolCalls', mission.usage_tool_calls,
        'inputTokens', mission.usage_input_tokens, 'outputTokens', mission.usage_output_tokens,
        'costUsd', mission.usage_cost_usd
      ),
      'estimated', json_build_object(
        'modelCalls', mission.estimated_model_calls, 'toolCalls', mission.estimated_tool_calls,
        'inputTokens', mission.estimated_input_tokens, 'outputTokens', mission.estimated_output_tokens,
        'costUsd', mission.estimated_cost_usd
      )
    );
  end $$`,

  // With no new entry it returns one row, of the standing alone.
  `create function read_tail(wanted text, after integer)
  returns table (standing json, seq integer, kind text, at timestamptz, body text)
  language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
  #variable_conflict use_column
  begin
    return query select standing_of(missions), seq, kind, at, body
      from missions left join entries on mission_id = id and seq > after and seq >= checkpoint_seq
      where id = wanted order by seq;
  end $$`,

  // `services/store/insert.ts` describes the arguments. It returns a row for each append: the mission as it then
  // stands, or nulls.
  `create function append_entries(appends json, bodies text, patient boolean) returns setof missions
  language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
  declare
    lines text[] := string_to_array(bodies, E'\\n');
    line integer := 0;
    asked record;
    moved missions;
  begin
    for asked in
      select * from json_to_recordset(appends)
        as (id text, lowest integer, highest integer, change missions, ends boolean, drafts entries[], posts outbox[])
    loop
      moved := null;
      if not patient then perform from missions where id = asked.id for no key update skip locked; end if;
      if patient or found then
        update missions set
          head = head + (asked.change).head,
          checkpoint_seq = coalesce(head + (asked.change).checkpoint_seq, checkpoint_seq),
          status = coalesce((asked.change).status, status),
          version = coalesce((asked.change).version, version),
          manifest = coalesce((asked.change).manifest, manifest),
          budget = coalesce((asked.change).budget, budget),
          usage_model_calls = usage_model_calls + coalesce((asked.change).usage_model_calls, 0),
          usage_tool_calls = usage_tool_calls + coalesce((asked.change).usage_tool_calls, 0),
          usage_input_tokens = usage_input_tokens + coalesce((asked.change).usage_input_tokens, 0),
          usage_output_tokens = usage_output_tokens + coalesce((asked.change).usage_output_tokens, 0),
          usage_cost_usd = usage_cost_usd + coalesce((asked.change).usage_cost_usd, 0),
          estimated_model_calls = estimated_model_calls + coalesce((asked.change).estimated_model_calls, 0),
          estimated_tool_calls = estimated_tool_calls + coalesce((asked.change).estimated_tool_calls, 0),
          estimated_input_tokens = estimated_input_tokens + coalesce((asked.change).estimated_input_tokens, 0),
          estimated_output_tokens = estimated_output_tokens + coalesce((asked.change).estimated_output_tokens, 0),
          estimated_cost_usd = estimated_cost_usd + coalesce((asked.change).estimated_cost_usd, 0),
          updated_at = greatest(updated_at, clock_timestamp()),
          ended_at = case when asked.ends then clock_timestamp() end,
          -- A child that is not detached has no expiry of its own: it goes with its leader.
          expiry_due_at = case when asked.ends and leaders = '{}'
            then (select clock_timestamp() + retention from manifests where hash = manifest) else expiry_due_at end
        -- With "ended_at is null", the plan may read the index of all open missions.
        where id = asked.id and num_nulls(ended_at) = 1 and head >= asked.lowest and head <= coalesce(asked.highest, head)
        returning * into moved;
      end if;

      if moved.id is not null then
        insert into entries (mission_id, seq, kind, at, key, wait_id, body, remains, marked)
        select moved.id, moved.head - (asked.change).head + seq, kind, moved.updated_at, key, wait_id, lines[line + seq],
          remains, marked
        from unnest(asked.drafts);
        if asked.ends then
          update entries set body = remains, remains = null where mission_id = moved.id and remains is not null;
        end if;
        if cardinality(asked.posts) > 0 then
          insert into outbox (mission_id, tenant, seq, topic)
          select moved.id, moved.tenant, moved.head - (asked.change).head + seq, topic from unnest(asked.posts);
        end if;
      end if;
      line := line + (asked.change).head;
      return next moved;
    end loop;
  end $$`,
];
