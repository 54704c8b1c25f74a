# The policy of every case that names no other.
authority: {}
issuers:
  - {issuer: idp, audience: gateway, subjects: ["*@acme.example", "workload:*"]}
  - {issuer: halos, audience: halos-gateway, subjects: ["*"]}
  - {issuer: ci, audience: gateway, subjects: ["repo:acme/*"], groups: [acme], groupsClaim: repository_owner}
models:
  sonnet: ["claude-sonnet-*", "*.anthropic.claude-sonnet-*"]
  haiku: ["claude-haiku-*"]
agents:
  allowedModels: [sonnet, haiku, "gpt-5*", "gemini-2.5-*", "openai/gpt-*", prod-large]
  deniedTools: [Bash, web_search, "delete_*", "mcp:github", "mcp__files__write"]
  trustedStored: ["resp_ok*", "cachedContents/ok"]
  actors:
    - {name: planner}
    - {name: helper}
    - {name: reviewer, models: [haiku], tools: [Read, "Grep*", "hosted:web_fetch", "mcp:docs.acme.example"]}
    - {name: release-bot, groups: [platform, acme], deniedTools: [Edit]}
gateway:
  maxBodyBytes: 200000
  pathPrefixes: ["/tenants/*"]
  passthroughPaths: [/v1/files, "/telemetry/*"]
