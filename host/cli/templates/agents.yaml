# `remit test` decides these against remit.yaml.
defaults:
  subject: alice@example.com
  model: claude-haiku-4-5
cases:
  - name: the planner may use a shell
    chain: [planner]
    model: claude-sonnet-4-6
    tools: [Bash, Read]
    expect: allow
  - name: the reviewer reads code
    chain: [planner, reviewer]
    tools: [Read, Grep]
    expect: allow
  - name: the reviewer gets no shell
    chain: [planner, reviewer]
    tools: [Bash]
    expect: tool_denied
  - name: the reviewer cannot edit
    chain: [planner, reviewer]
    tools: [Edit]
    expect: tool_not_allowed
  - name: the reviewer keeps to the small model
    chain: [planner, reviewer]
    model: claude-sonnet-4-6
    expect: model_not_allowed
  - name: an agent that is not listed is refused
    chain: [planner, intruder]
    expect: actor_not_listed
