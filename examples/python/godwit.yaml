modules: [./agent.ts]
tools:
  research:
    description: Hand a question to the research agent.
    input: { type: object, properties: { question: { type: string } }, required: [question] }
    http: { url: "${RESEARCHER_URL}" }
    effect: idempotent
