# yaml-language-server: $schema=remit.schema.json

# `remit serve` runs here. Gateways trust its tokens, and poll it for revocations.
authority:
  url: http://127.0.0.1:8700
  publicKeyFile: ".remit/signing.pub.pem"

# Each alias stands for the ids that providers use.
models:
  sonnet: ["claude-sonnet-*", "*.anthropic.claude-sonnet-*"]
  haiku: ["claude-haiku-*", "*.anthropic.claude-haiku-*"]
  opus: ["claude-opus-*", "*.anthropic.claude-opus-*"]
  gpt: ["gpt-*"]
  gemini: ["gemini-*"]

agents:
  maxDepth: 2
  maxTTLSeconds: 900
  # Without this key, any model is allowed.
  allowedModels: [sonnet, haiku, opus, gpt, gemini]
  # For every agent. `Bash` also covers other vendors' shells, and `web_search` their searches.
  deniedTools: []
  # With `strip`, a request goes on without the tools that its agent may not use.
  onDeniedTool: refuse
  actors:
    - name: planner
    - name: reviewer
      models: [haiku]
      tools: [Read, Grep]
      deniedTools: [Bash]
