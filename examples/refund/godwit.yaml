modules: [./agents.ts]
