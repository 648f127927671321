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
