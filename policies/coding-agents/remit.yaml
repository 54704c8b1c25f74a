# yaml-language-server: $schema=../remit.schema.json
# Coding agents declare their whole toolbox on every request, so what they may not use is stripped.
authority: {url: "https://remit.acme.example", publicKeyFile: ../example.pub.pem}
models:
  large: ["claude-opus-*", "claude-sonnet-*", "gpt-5*", "gemini-*-pro*"]
  small: ["claude-haiku-*", "gemini-*-flash*"]
agents:
  allowedModels: [large, small]
  deniedTools: [web_search, computer_use, "hosted:mcp"]
  onDeniedTool: strip
  actors:
    - {name: coder, harnesses: [claude-code, codex, gemini-cli]}
    - {name: explorer, models: [small], deniedTools: [bash, Edit, Write, apply_patch]}
