# Agents only: an editor who is shown [REDACTED] could save it back.
oar: "1.0"
namespace: gateway
id: CREDENTIALS
kind: detector
detector: {ref: "detector://secrets"}
anchor: model.tool_result
requires: {profiles: [secrets], facts: [gateway.client]}
selector: {gateway.client: [agent]}
when: size(secret_matches) > 0
effect: transform
transform: {action: redact, target: secret_matches}
copy:
  title: Credentials are not served to agents
