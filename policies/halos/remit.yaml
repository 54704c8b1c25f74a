# yaml-language-server: $schema=../remit.schema.json
# Halos keeps minting and revoking, and Remit enforces.
issuers:
  - issuer: halos
    audience: halos-gateway
    subjects: ["*@acme.example", "workload:*"]
    publicKeyFile: ../example.pub.pem
    revocationsURL: https://halos.acme.example/revocations
    revocationsTokenFile: halos.token
models:
  sonnet: ["claude-sonnet-*"]
agents:
  roots: exempt
  allowedModels: [sonnet]
  deniedTools: [Bash]
  actors: [{name: planner}, {name: reviewer}]
rings:
  - {name: ring0-team, groups: [ai-platform], profile: strict}
  - {name: ring1-canary, percent: 5}
  - {name: ring3-ga, default: true}
profiles:
  - {name: strict, agents: {maxDepth: 1}}
gateway: {headerPrefix: x-halo-}
