# Every agent and tool that these files export. "godwit dev" loads them again when they change.
modules: [./agents.ts]
