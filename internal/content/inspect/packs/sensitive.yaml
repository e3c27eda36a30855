# Cards and national identifiers, which no site publishes on purpose. The pack
# has a detector of its own, so a site's settings for "pii" do not change it.
oar: "1.0"
namespace: gateway
id: SENSITIVE_DATA
kind: detector
detector: {ref: "detector://sensitive"}
anchor: model.tool_result
requires: {profiles: [pii], facts: [gateway.client]}
selector: {gateway.client: [agent]}
when: size(pii_entities) > 0
effect: transform
transform: {action: redact, target: pii_entities}
copy:
  title: Card numbers and national identifiers are not served to agents
