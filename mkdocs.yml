site_name: motslab
nav:
  - First experiment: index.md
  - Choosing a policy: policies.md
  - Bandits and feedback: bandits.md
  - Finding the best arm: best-arm.md
  - The papers' experiments: reproduce.md
  - Your own policy: own-policy.md
  - Studies and clusters: studies.md
  - Going live: live.md
  - Planning a test: planning.md
  - When is a test over?: verdicts.md
  - Contexts: contexts.md
  - Logs: logs.md
  - Why skipping is exact: exactness.md
  - Benchmarks: benchmarks.md
  - Limits: limits.md
  - Reference: reference.md
  - Contributing: contributing.md
  - The engine's modes: engine.md
