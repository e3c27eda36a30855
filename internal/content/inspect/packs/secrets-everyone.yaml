# For sites that nobody edits through the gateway.
oar: "1.0"
namespace: gateway
id: CREDENTIALS_EVERYONE
kind: detector
detector: {ref: "detector://secrets"}
anchor: model.tool_result
requires: {profiles: [secrets]}
when: size(secret_matches) > 0
effect: transform
transform: {action: redact, target: secret_matches}
copy:
  title: Credentials are not served
