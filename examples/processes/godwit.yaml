# The sample company's configuration. `godwit dev` adds it to yours, unless you have modules or agents of your own.
modules: [./index.ts, ./invoice.ts, ./incident-triage.ts, ./reconcile.ts]

channels:
  portal: { agent: desk }

openapi:
  erp:
    spec: ./erp.yaml
    baseUrl: ${KESTREL_OFFICE_URL}
    tools:
      capture: { effect: read }
      getOrder: { effect: read }
      getRemittance: { effect: read }
      pay:
        name: pay_invoice
        effect: unsafe
        approval:
          from: [manager, role:finance]
          require: each
          reason: The invoice matches its purchase order. A payment cannot be taken back.
          deadline: 5 working days

tools:
  get_service:
    description: Read a service's recent restarts.
    input: &service { type: object, properties: { service: { type: string } }, required: [service] }
    http: { method: GET, url: "${KESTREL_OFFICE_URL}/services/{service}" }
    effect: read
  restart_service:
    description: Restart a service.
    input: *service
    http: { url: "${KESTREL_OFFICE_URL}/services/{service}/restart" }
    effect: idempotent
    approval: { from: [role:on-call, role:operator], deadline: 4h }

  list_accounts:
    description: List the customer accounts, with their balances.
    http: { method: GET, url: "${KESTREL_OFFICE_URL}/accounts" }
    effect: read
  get_statement:
    description: Ask the bank for an account's balance.
    input: { type: object, properties: { id: { type: string } }, required: [id] }
    http: { method: GET, url: "${KESTREL_OFFICE_URL}/accounts/{id}/statement" }
    effect: read
    limit: { rate: 50/s, concurrency: 5 }
  flag_account:
    description: Flag an account whose balance differs from the bank's.
    input:
      type: object
      properties: { id: { type: string }, differenceCents: { type: integer } }
      required: [id, differenceCents]
    http: { url: "${KESTREL_OFFICE_URL}/accounts/{id}/flags" }
    effect: idempotent

schedules:
  nightly:
    agent: reconcile
    cron: 0 2 * * *
    zone: Europe/Amsterdam
    catchUp: 1d
    as: { subject: nightly-job, roles: [member] }

triggers:
  alerts:
    verify: { scheme: bearer, secret: "${ALERTS_TOKEN:-kestrel-sample-token}" }
    as: { subject: alertmanager, roles: [member] }
    each: alerts
    # Alertmanager sends an alert again for as long as it fires. Each time that it fires anew, it has a new startsAt.
    itemId: fingerprint & '@' & startsAt & ' ' & status
    rules:
      - when: status = 'firing'
        start: incident-triage
        key: fingerprint & '@' & startsAt
        input: "{ 'summary': annotations.summary, 'service': labels.service }"
      - when: status = 'resolved'
        event: resolved
        key: fingerprint & '@' & startsAt
