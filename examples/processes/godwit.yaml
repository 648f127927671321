# The sample company's configuration. `godwit dev` adds it to yours, unless you have modules or agents of your own.
modules: [./index.ts, ./incident-triage.ts]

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
