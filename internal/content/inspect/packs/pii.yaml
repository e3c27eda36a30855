# The identifier sorts after CREDENTIALS, so that a credential which holds an
# address or a number is redacted whole (OAR-EVAL-1, OAR-OPS-16).
oar: "1.0"
namespace: gateway
id: PERSONAL_DATA
kind: detector
detector: {ref: "detector://pii"}
anchor: model.tool_result
requires: {profiles: [pii], facts: [gateway.client]}
selector: {gateway.client: [agent]}
when: size(pii_entities) > 0
effect: transform
transform: {action: redact, target: pii_entities}
copy:
  title: Personal data is not served to agents
