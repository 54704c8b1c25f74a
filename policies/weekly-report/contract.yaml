# yaml-language-server: $schema=../contract.schema.json
principal: workload:scheduler
actor: reporter
subject: team:payments
purpose: Draft the weekly report
environment: production
grants:
  - tool: mcp__mail__create_draft
    arguments:
      team: {oneOf: [payments]}
      text: {}
budget: {calls: 1, deadlineSeconds: 600}
evidence:
  - {name: receipt, from: "workload:mail"}
