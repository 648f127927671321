modules: [./agent.ts]
